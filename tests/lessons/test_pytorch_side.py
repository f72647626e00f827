"""Lesson 24 shows PyTorch's side in blocks of its text. They run here, after the lesson's cells."""

import contextlib
import re

import numpy as np
import pytest

from tinygrad_edu.teaching.course import lessons

torch = pytest.importorskip("torch")

(LESSON,) = [x for x in lessons() if x.name == "24_pytorch"]
TEXT = "\n".join(cell.source for cell in LESSON.cells if cell.kind == "markdown")
BLOCKS = re.findall(r"(?ms)^```python\n(.*?)^```", TEXT)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The scope that the cells and then the blocks leave, and the lines that each block prints."""
    scope, printed = {"__name__": "__main__"}, []
    with contextlib.chdir(tmp_path_factory.mktemp("pictures")):
        for cell in LESSON.shown(solved=True):
            if cell.kind in ("code", "answer"):
                exec(cell.source, scope)
    torch.manual_seed(0)
    scope["print"] = lambda *values: printed[-1].append(" ".join(map(str, values)))
    for block in BLOCKS:
        printed.append([])
        exec(block, scope)
    return scope, printed


def test_each_block_prints_what_its_comments_say(run):
    _, printed = run
    promised = [re.findall(r"(?m)^print\(.*\)  # (.+)", block) for block in BLOCKS]
    assert printed == promised
    assert any(promised) and 2 * len(BLOCKS) == TEXT.count("```")


def test_no_cell_imports_torch():
    code = [cell.source for cell in LESSON.cells if cell.kind != "markdown"]
    assert [x for x in code if re.search(r"(import|from) torch", x)] == []


def test_the_solved_tagger_is_the_one_in_the_text(run):
    scope, _ = run
    theirs, ours = scope["TheirTagger"]().double(), scope["Tagger"]()
    ours.load_state_dict(theirs.state_dict())
    words = np.random.default_rng(0).integers(0, 12, (4, 5))
    np.testing.assert_allclose(ours(words).data, theirs(torch.tensor(words)).detach(), atol=1e-12)


def test_the_faulty_script_runs_and_misses_the_target(run):
    scope, _ = run
    X, y = scope["pixels"], scope["labels"]
    logits = scope["their_train"](X[:1400], y[:1400])(torch.tensor(X[1400:], dtype=torch.float32))
    assert torch.nn.functional.cross_entropy(logits, torch.tensor(y[1400:])) > 0.3


@pytest.mark.filterwarnings("ignore:The .grad attribute")
def test_what_the_text_says_of_errors_and_of_memory():
    z = torch.tensor(2.0, requires_grad=True) * 3
    y = z**2
    y.backward()
    assert z.grad is None
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()
    with pytest.raises(RuntimeError, match="floating point"):
        torch.tensor(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="dtype"):
        torch.nn.Linear(2, 2)(torch.tensor(np.ones((1, 2))))
