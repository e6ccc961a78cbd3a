import numpy as np
import pandas as pd

from skshift._independence import adjust_pvalues

DRIFTING = {"angle_1", "angle_2"}


def node_frames(frame, graph):
    for node in sorted({*graph.cause, *graph.effect} - DRIFTING):
        yield node, frame[graph.cause[graph.effect == node].tolist()].assign(y=frame[node])


def flagged(compare, frame, is_new, graph):
    found = {node: compare(part, is_new).pvalue for node, part in node_frames(frame, graph)}
    adjusted = adjust_pvalues(np.array(list(found.values())), "fdr_bh")
    return {node for node, pvalue in zip(found, adjusted, strict=True) if pvalue <= 0.05}


def stacked(folder, old, new):
    old, new = (pd.read_csv(folder / f"{name}.csv.gz") for name in (old, new))
    is_new = np.repeat([False, True], [len(old), len(new)])
    return pd.concat([old, new], ignore_index=True), is_new, pd.read_csv(folder / "graph.csv")


def test_supply_chain_flags_demand_and_confirmed(compare, shared_data):
    frame = pd.read_csv(shared_data / "supply_chain" / "weeks.csv.gz")
    graph = pd.read_csv(shared_data / "supply_chain" / "graph.csv")
    assert flagged(compare, frame, frame.week == "w2", graph) == {"demand", "confirmed"}


def test_microservices_flags_only_the_cache(compare, compare_lines, shared_data):
    frame, is_new, graph = stacked(shared_data / "microservices", "old", "new")
    assert flagged(compare, frame, is_new, graph) == {"Caching Service"}
    parts = dict(node_frames(frame, graph))
    assert np.isnan(compare_lines(parts["Product Service"], is_new))
    assert all(compare_lines(parts[node], is_new) > 0.05 for node in ("API", "www", "Website"))


def test_light_tunnel_flags_the_sensor_that_was_changed(compare, shared_data):
    false_flags = 0
    for sensor in ("ir_1", "ir_2", "ir_3"):
        for strength in ("weak", "strong"):
            new = f"uniform_t_{sensor}_{strength}"
            found = flagged(
                compare, *stacked(shared_data / "light_tunnel", "uniform_reference", new)
            )
            assert sensor in found
            false_flags += len(found) - 1
    assert false_flags <= 2


def test_light_tunnel_does_not_blame_the_children_of_red(compare, shared_data):
    for new in ("uniform_red_mid", "uniform_red_strong"):
        frame, is_new, graph = stacked(shared_data / "light_tunnel", "uniform_reference", new)
        found = flagged(compare, frame, is_new, graph)
        assert "red" in found
        assert found.isdisjoint(graph.effect[graph.cause == "red"])


def test_the_count_of_bikes_is_a_sum_in_both_years(compare, shared_data):
    frame = pd.read_csv(shared_data / "bike" / "hour.csv.gz")
    assert compare(frame[["casual", "registered"]].assign(y=frame.cnt), frame.yr).pvalue == 1
