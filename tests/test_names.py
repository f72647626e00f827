import pytest

import tinygrad_edu as tg


@pytest.mark.parametrize(
    ("name", "ours"),
    [("randn", r"np\.random\.randn"), ("manual_seed", r"tg\.seed"), ("zork", "k'$")],
)
def test_a_name_that_we_lack_gets_our_spelling_if_there_is_one(name, ours):
    with pytest.raises(AttributeError, match=ours):
        getattr(tg, name)
