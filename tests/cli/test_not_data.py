"""What the command line can read, but must not learn from."""

import csv
import io

import numpy as np
import pytest

import discriminant as da
from cli_support import CODES, EVALUATE, FIT, X, Y, as_csv, with_row, write, write_parquet
from support import close, clouds, same

PREDICT = ("predict", "m.dsc", "d.csv")


@pytest.mark.parametrize(
    "column",
    [
        {"n": np.arange(60)},
        {"n": 900 - 7 * np.arange(60)},
        {"subject_id": np.arange(60) // 4},
        {"childid": np.arange(60) // 4},
        {"n": np.arange(70)[:60] * 37 % 70},
    ],
)
def test_an_id_is_no_feature_unless_it_is_listed(column, run, refuse):
    write(as_csv(**column))
    assert f"--ignore {next(iter(column))}" in refuse(*FIT)
    assert not run(*FIT, "--features", "gain", *column).err


@pytest.mark.parametrize(("code", "rows"), [(-999, 1), (-99, 3), (9999, 2), (-999.9, 4), (9e36, 1)])
@pytest.mark.parametrize("parquet", [False, True])
def test_a_far_off_code_is_refused_until_it_is_explained(code, rows, parquet, run, refuse):
    run(*FIT)
    gain = np.where(np.arange(60) < rows, code, X[:, 0])
    if parquet:
        write_parquet(gain=gain.astype("float32"))
    else:
        write(as_csv(values=np.column_stack([gain, X[:, 1:]])))
    for command in (FIT, PREDICT, EVALUATE):
        assert "column 'gain' has" in refuse(*command)
    assert "marks a missing value" in refuse(*FIT, "--missing-value", str(code))
    run(*FIT, "--missing-value", str(code), "--drop-incomplete")
    close(da.load("m.dsc").means_, da.LDA().fit(X[rows:], Y[rows:]).means_, 1e-6)
    assert "fitted to 60 rows" in run(*FIT, "--missing-value", "none").out


def test_a_code_can_be_that_of_one_column(run, refuse):
    write(as_csv(births=np.resize([0, 1, 5, 99], 60), sugar=np.resize([60, 99, 150], 60)))
    assert "--missing-value births=99" in refuse(*FIT)
    assert "to 45 rows" in run(*FIT, "--missing-value", "births=99", "--drop-incomplete").out
    write(as_csv(sugar=np.r_[-99, np.resize([60, 99, 150], 59)]))
    assert "sugar=-99" in refuse(*FIT)


def test_a_few_rows_are_doubted_only_for_the_commonest_codes(run, refuse):
    run(*FIT)
    write("gain,phase,noise\n-77,1,1\n2,1,1\n3,1,1\n")
    run(*PREDICT)
    write("gain,phase,noise\n-999,1,1\n")
    assert "--missing-value -999" in refuse(*PREDICT)


@pytest.mark.parametrize(("label", "doubt"), [(CODES.sum(), "totals"), (99, "missing")])
def test_a_number_can_be_a_total_or_a_code_among_labels(label, doubt, refuse):
    write(as_csv(CODES) + f"1,2,3,{label}\n")
    assert doubt in refuse(*FIT)


@pytest.mark.parametrize("values", [[0, 99], [-1, 0, 1], [-1, 1], [5, 40, 99], [0, 3, 255]])
def test_ordinary_values_are_not_taken_for_codes(values, run):
    write(as_csv(level=np.resize(values, 60)))
    assert not run(*FIT).err


AREAS = np.random.default_rng(0).integers(700, 1500, 60)


@pytest.mark.parametrize(("mark", "flag"), [(",", ","), (".", "."), ("'", "'"), ("\xa0", "space")])
def test_thousands_separators(mark, flag, run, refuse):
    rows = [
        f"{area:,}".replace(",", mark) + f";{tree}" for area, tree in zip(AREAS, Y, strict=True)
    ]
    write("\n".join(["area;tree", *rows]))
    assert "--thousands" in refuse(*FIT)
    run(*FIT, "--thousands", flag)
    close(da.load("m.dsc").means_, da.LDA().fit(AREAS[:, None], Y).means_)
    if mark == ".":
        run(*FIT, "--decimal", ".")
        assert da.load("m.dsc").means_.max() < 700


def test_a_misplaced_thousands_separator_is_no_number(refuse):
    write(with_row('"1,5",2,3,ash'))
    assert "'1,5' is not a finite number" in refuse(*FIT, "--thousands", ",")
    assert "both ','" in refuse(*FIT, "--thousands", ",", "--decimal", ",")


def test_one_message_names_every_column_of_text(refuse):
    write(as_csv(site=["north"] * 60, day=["2024-05-10"] * 60, **{"wet day": ["yes"] * 60}))
    for more in ((), ("--drop-incomplete",)):
        assert "--ignore site day 'wet day'" in refuse(*FIT, *more)


def test_a_slip_is_refused_and_a_real_class_is_not(run, refuse):
    for slip in ("ashh", "<b>ash</b>"):
        write(with_row(f"1,2,3,{slip}"))
        assert "may be a slip for 'ash'" in refuse(*FIT)
    write(as_csv(np.array(["None", "Some", "Marked"])[CODES]))
    assert not run(*FIT).err
    write(as_csv(np.resize(["hid", "hId", "had", "hAd", "hod", "hOd"], 60)))
    assert not run(*FIT).err


@pytest.mark.parametrize("label", ["NA", "Ash", "Total"])
def test_evaluate_does_not_count_a_slip_as_an_error(label, run, refuse):
    run(*FIT)
    write(with_row(f"1,2,3,{label}"))
    assert "--keep-label" in refuse(*EVALUATE)
    assert "counted as wrong" in run(*EVALUATE, "--keep-label", label).err


def test_priors_do_not_follow_a_misleading_order(run, refuse):
    write(as_csv(np.array(["2.5", "10.5", "3.5"])[CODES]))
    assert not run(*FIT).err
    assert "in the order '10.5', '2.5'" in refuse(*FIT, "--priors", "0.2,0.3,0.5")
    run(*FIT, "--priors", "0.2,0.3,0.5", "--keep-label", "10.5")


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("parquet", [False, True])
def test_predict_carries_ids_to_the_output(named, parquet, run, refuse):
    run(*FIT) if named else da.LDA().fit(X, Y).save("m.dsc")
    ids = ["007", 'a,"b"', "=A1", *map(str, range(57))]
    write_parquet(key=ids) if parquet else write(as_csv(key=ids))
    lines = list(csv.reader(io.StringIO(run(*PREDICT, "--keep", "KEY,tree", "--proba").out)))
    assert lines[0][:3] == ["key", "tree", "prediction"]
    same([line[0] for line in lines[1:]], [*ids[:2], "'=A1", *ids[3:]])
    same([line[2] for line in lines[1:]], da.load("m.dsc").predict(X))
    assert "no column 'kee'" in refuse(*PREDICT, "--keep", "kee")


def test_fit_writes_the_small_file_and_says_so(run, refuse):
    rows, labels = clouds([5, 5], 20)
    lines = [[*(f"x{j}" for j in range(20)), "tree"], *np.column_stack([rows, labels]).tolist()]
    write("\n".join(",".join(map(str, line)) for line in lines))
    assert "--reveal-rows saves everything" in run(*FIT).err
    assert "only coefficients" in run("show", "m.dsc").out
    assert '"coef"' in run("show", "m.dsc", "--json").out
    run("export", "m.dsc", "--to", "c", "-o", "m.h")
    run(*EVALUATE)
    assert "--reveal-rows" in refuse(*FIT, "--model", "qda")
    assert not run(*FIT, "--model", "qda", "--reveal-rows").err
    assert "--reveal-rows" in refuse("export", "m.dsc", "--to", "onnx", "-o", "m.onnx")
    run("export", "m.dsc", "--to", "onnx", "-o", "m.onnx", "--reveal-rows")
