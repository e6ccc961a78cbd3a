"""NannyML's census data and its CBPE estimates, in their own environment, which lacks skshift."""

import os
import pickle
import sys
from pathlib import Path

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"

import nannyml

CHUNK_ROWS = 2000
METRICS = ["accuracy", "roc_auc", "f1"]


def main():
    reference, analysis, outcomes = nannyml.load_us_census_ma_employment_data()
    estimator = nannyml.CBPE(
        y_pred_proba="predicted_probability",
        y_pred="prediction",
        y_true="employed",
        metrics=METRICS,
        chunk_size=CHUNK_ROWS,
        problem_type="classification_binary",
    )
    found = estimator.fit(reference).estimate(analysis).filter(period="analysis").to_df()
    result = {
        "reference": reference.to_dict("list"),
        "analysis": analysis.merge(outcomes, on="id").to_dict("list"),
        "chunks": list(
            zip(found["chunk", "start_index"], found["chunk", "end_index"] + 1, strict=True)
        ),
        "estimates": {metric: found[metric, "value"].tolist() for metric in METRICS},
    }
    Path(sys.argv[1]).write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main()
