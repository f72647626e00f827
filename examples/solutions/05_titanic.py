# %% Solution 5a
def cross_entropy(chance, survived):
    chance_of_what_happened = np.where(survived == 1, chance, 1 - chance)
    return -np.mean(np.log(chance_of_what_happened))


# %% Solution 5b
second, third, crew, male, child = people.T
new_column = third * (1 - male)  # a product of two inputs, which no single neuron can make
