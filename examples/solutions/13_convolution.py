# %% Solution 13a
def slide(signal, kernel):
    places = len(signal) - len(kernel) + 1
    return np.array([signal[i : i + len(kernel)] @ kernel for i in range(places)])


# %% Solution 13b
def gradient_of_kernel(signal, upstream):
    # Weight j met signal[i + j] in result i. Adding up those shares is a convolution too.
    return slide(signal, upstream)
