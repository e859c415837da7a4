"""One rank of a distributed run: trains, and notes its weights, deals and writes."""

import hashlib
import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

from sevens_env.training import _learner, train
from sevens_env.training._methods import rollouts

config, folder, network, loss = sys.argv[1], Path(sys.argv[2]), *sys.argv[3:]
weights, deals = [], []
update, deal = _learner.Learner.update, rollouts.deal


def noting_weights(learner):
    figures = update(learner)
    weights.append(hashlib.sha256(b"".join(w.tobytes() for w in learner.weights.values())).hexdigest())
    return figures


def noting_deals(*arguments):
    tables = deal(*arguments)
    if weights or not loss:  # a loss is first tried out on deals that are not learned from
        deals.extend(tables["deal_chance"].tolist())
    return tables


with (
    patch.object(_learner.Learner, "update", noting_weights),
    patch.object(rollouts, "deal", noting_deals),
    patch.object(Path, "write_bytes", autospec=True, side_effect=Path.write_bytes) as writes,
):
    train(config, out=folder / "run", network=network, loss=loss)
noted = {"weights": weights, "deals": deals, "writes": writes.call_count}
(folder / f"rank{os.environ['RANK']}.json").write_text(json.dumps(noted))
