"""Nothing recurses over a tree, or takes space by the square of its depth."""

import pickle
import threading

import numpy as np
import pytest

import hornbeam as hb
from support import child


@pytest.mark.no_sanitizer
def test_a_tree_20000_levels_deep(tmp_path):
    def use(path):
        def everything():
            # Each cut can only peel one row off the end.
            X, y = np.arange(20_001.0)[:, None], np.arange(20_001) % 2
            estimator = hb.CARTClassifier(prune=None, n_jobs=1).fit(X, y)
            model = estimator.model_
            assert model.depth == 20_000
            model.save(path)
            for twin in (hb.load(path), pickle.loads(pickle.dumps(estimator)).model_):
                assert (twin.predict(X[::50]) == y[::50]).all()
            assert model.pruned(leaves=100).n_leaves <= 100
            assert model.pruned(cp=1).n_leaves == 1
            deepest = X[model.apply(X[[0, -1]]).argmax() * -1]
            assert model.explain(deepest).count("\n") >= 19_999
            texts = [str(model), model.to_json(), model.to_dot(), model.to_svg(), model.to_html()]
            texts += [str(model.rules()), model.to_c()]
            assert all(1000 < len(text) < 1000 * 40_001 for text in texts)
            assert texts[0].count("\n") > 40_000
            finished.append(True)

        # On this stack, recursion that deep would crash in C++ too, even in a destructor.
        finished = []
        threading.stack_size(256 * 1024)
        thread = threading.Thread(target=everything)
        thread.start()
        thread.join()
        assert finished

    child.run(use, str(tmp_path / "deep.hb"))
