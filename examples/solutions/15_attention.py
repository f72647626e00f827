# %% Solution 15a
def shares_without_looking_ahead(scores):
    may_look = np.tri(len(scores)) == 1
    return tg.softmax(np.where(may_look, scores, -np.inf))  # exp(-inf) is 0


# %% Solution 15b
keys = np.eye(4)
# Each query is the key that it wants. A long one makes the softmax all but certain.
queries = 20 * keys[[1, 2, 3, 0]]


# %% Solution 15c
def look_up_gradients(q, K, v):
    a = tg.softmax(K @ q)
    d_s = a * (v - a @ v)
    d_q = d_s @ K  # each key, times the gradient of its score, added up
    d_K = d_s[:, None] * q  # the query, times the gradient of this row's score
    return d_q, d_K


# %% Solution 15d
guess = "new order"


# %% Solution 15e
def split_heads(x, heads):
    places, width = x.shape
    # Cut each place's row into heads, and only then bring the heads to the front.
    return x.reshape(places, heads, width // heads).swapaxes(0, 1)


# %% Solution 15f
class Follower(nn.Module):
    def __init__(self):
        self.digit = nn.Embedding(10, 32)
        self.place = nn.Embedding(7, 32)
        self.attention = nn.SelfAttention(32, heads=1)
        self.output = nn.Linear(32, 10)

    def forward(self, digits):
        x = self.digit(digits) + self.place(np.arange(7))
        return self.output(self.attention(x)[:, 0])  # the pointer makes place 0's query


def train(X, y):
    net = Follower()
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=20, batch_size=50)
    return net
