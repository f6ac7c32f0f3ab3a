"""The command line, on files as people save them."""

import gzip
import os
import pickle
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import discriminant as da
from cli_support import (
    CLEAN,
    CODES,
    FIT,
    HEADER,
    NAMES,
    ROWS,
    X,
    Y,
    as_csv,
    assert_clean_model,
    with_row,
    write,
    write_parquet,
)
from discriminant._cli.reading.conversion import Notation, parse_numbers
from support import close, run_python, same
from systems import WINDOWS

pytestmark = pytest.mark.usefixtures("folder")

QUOTED = '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]
STORED_GZIP = gzip.compress((CLEAN + "1,2,3,ash\n" * 9000).encode(), compresslevel=0)
SAME = {
    "semicolons": (CLEAN.replace(",", ";"),),
    "tabs": (CLEAN.replace(",", "\t"),),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n"),),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 20),),
    "line end of the header": (CLEAN.replace("\n", "\r\n").replace("\r", "", 1),),
    "line end of the title": ("Survey\r\n" + CLEAN, "--skip", "1"),
    "quotes in the title": ('"Big" trees, 5" wide\n' + CLEAN, "--skip", "1"),
    "wrapped name": (CLEAN.replace("\n", "\r\n").replace("gain", '"gain\n(dB)"'),),
    "gzip": (gzip.compress(with_row(" ").encode()),),
    "empty rows": ("\n,,,\n" + with_row("\n,,,") + "\n\n",),
    "line of spaces": (with_row("  ").replace(",", ";"),),
    "trailing separators": (CLEAN.replace("\n", ",\n"),),
    "trailing separator in the header": (CLEAN.replace("\n", ",\n", 1),),
    "spaces": (CLEAN.replace(",", " ,\u00a0"),),
    "quotes": (QUOTED.replace(",", ", "),),
    "padded quotes": (QUOTED.replace(",", ",  "),),
    "tabs before quotes": (CLEAN.replace(",ash", ',\t"ash"'),),
    "spaces after quotes": (QUOTED.replace(",", " , ").replace("\n", " \n") + "  \n",),
    "tabs after quotes": (QUOTED.replace(",", "\t,").replace("\n", "\t\n"), "--delimiter", ","),
    "padded quotes around a separator": (
        as_csv(note=["a,b"] * 60).replace(',"', ',  "'),
        "--ignore",
        "note",
    ),
    "odd quotes in the title": ('x,"y"z"\n"x"y"z\n' + CLEAN, "--skip", "2"),
    "inches and a wrapped name": (CLEAN.replace("gain,phase", 'gain 5","phase\n(deg)"'),),
    "comment after a tab": (with_row(",# a").replace(",", "\t"), "--delimiter= ", "--comment=#"),
    "capitals": (CLEAN.replace("tree", "TREE"),),
    "commas in names": (CLEAN.replace(",", ";").replace(";", ", dB;", 3),),
    "semicolon in a name": (CLEAN.replace("gain", "gain (a;b)"),),
    "semicolons in quotes": (as_csv(**{"x,y;z": ["a,b;c"] * 60}), "--ignore", "x,y;z"),
    "bars": (CLEAN.replace(",", "|"),),
    "byte-order mark and no header": (
        "\n".join(["\ufeff" + ROWS[0], *ROWS[1:]]).encode("utf-16-le"),
        *("--no-header", "--label=4", "--encoding=utf-16-le"),
    ),
    "row numbers": ("".join(f"{i or ''},{row}\n" for i, row in enumerate([HEADER, *ROWS])),),
    "decimal comma": (CLEAN.replace(",", ";").replace(".", ","), "--decimal", ","),
    "decimal comma, and commas in names": (
        CLEAN.replace(",", ";").replace(".", ",").replace(";", ", dB;", 3),
        "--decimal",
        ",",
    ),
    "wrapped title": ('"Tree\nsurvey"\n' + CLEAN, "--skip", "1"),
    "title": ("A tree survey\n\n" + CLEAN.replace(",", ";"), "--skip", "2"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
    "gbk": (CLEAN.replace("gain", "增益").encode("gbk"), "--encoding", "gbk"),
    "colons": (CLEAN.replace(",", ":"), "--delimiter", ":"),
    "aligned": (CLEAN.replace(",", "    ").replace("\n", " \n  "), "--delimiter", "space"),
    "other separator": (with_row(" ").replace(",", "§"), "--delimiter", "§"),
    "quotes in the title, and uneven rows": ('"Big" trees\n' + with_row(" "), "--skip", "1"),
    "byte-order mark and a wrapped name": ("\ufeff" + CLEAN.replace("gain", '"gain\n(dB)"'),),
    "many trailing separators": (CLEAN + "," * 40 + "\n" + " \n",),
    "cell that runs on below the first lines": (
        as_csv(note=["a" + "\n" * 70 + "b"] * 60),
        "--ignore",
        "note",
    ),
    "typeset minus": (CLEAN.replace("-", "\N{MINUS SIGN}"),),
    "gzip in utf-16": (gzip.compress(CLEAN.encode("utf-16")), "--encoding", "utf-16"),
    "comments": ("# a\n" * 70 + with_row('# 5" wide\n#1,2,3,ash'), "--comment", "#"),
    "short header": (f"{HEADER}\n" + "".join(f'"r{i}",{row}\n' for i, row in enumerate(ROWS)),),
    "savetxt": ("# " + CLEAN.replace(",", " "), "--delimiter", "space"),
    "tabs and spaces": (CLEAN.replace(",", "\t\t "), "--delimiter", "space"),
    "no header": ("\n".join(ROWS), "--no-header", "--label", "4"),
    "title and no header": ("\n".join(["Trees", *ROWS]), "--no-header", "--skip=1", "--label=4"),
    "missing label": (with_row("1,2,3,NA"), "--missing-label", "NA", "--drop-incomplete"),
    "ignored": (as_csv(note=["a\nb"] * 60, id=range(60)), "--ignore", "note,ID"),
    "listed": (as_csv(note=["#"] * 60), "--features", "gain", "phase,noise"),
}
NAMED = {
    "spreadsheet error": (with_row("#DIV/0!,1,2,ash"), "row 32, column 'gain': '#DIV/0!'"),
    "missing cell": (with_row("\n\n1,,2,ash"), "row 34, column 'phase': the cell is empty"),
    "missing label": (with_row("1,2,3, "), "row 32, column 'tree'"),
    "infinity": (with_row("1,2,1e999,ash"), "row 32, column 'noise': '1e999'"),
    "short row": (with_row("1,2"), "row 32, column 'noise'"),
    "extra cell": (with_row("1,2,3,ash,,7"), "row 32 has 6 cells"),
    "open quote": (with_row('1,2,3,"ash'), "row 32: a quote"),
    "open quote in the last cell": (CLEAN + '\n1,2,3,"ash', "row 63: a quote"),
    "text after a quote": (with_row('"1"5,2,3,ash'), "row 32: a quote"),
    "padding after a wrapped cell": (with_row('1,2,3,"a\nsh" '), "row 32: a quote"),
    "open quote in the header": (CLEAN.replace("gain", '"gain'), "row 1: a quote"),
    "padded and doubled quotes": (with_row('1,  ""2"",3,ash'), "row 32: a quote"),
    "title with another separator": ("Trees, 2024\n" + CLEAN.replace(",", ";"), "--skip 1"),
    "title in quotes": ('"Iris" data\n' + CLEAN, "only 'Iris data'; row 2"),
    "quotes and spaces": (QUOTED.replace(",", " "), "--delimiter"),
    "far below empty lines": (CLEAN + "\n" * 5000 + "x,2,3,ash", "row 5062, column 'gain'"),
    "below a wrapped cell": (with_row('1,2,3,"a\n\nsh"\n\nx,2,3,ash'), "row 34, column 'gain'"),
    "thousands": (with_row('"1,234.5",2,3,ash'), "thousands"),
    "text column": (as_csv(note=["fine"] * 60), "--ignore"),
    "decimal comma": (CLEAN.replace(",", ";").replace(".", ","), "--decimal ,"),
    "title": ("A tree survey\n\n" + CLEAN, "--skip 2"),
    "colons": (CLEAN.replace(",", ":"), "--delimiter"),
    "wrapped title": ('"Tree\nsurvey"\n' + CLEAN, "--skip 1"),
    "codes": (as_csv(id=[f"2024_{i:03}" for i in range(60)]), "'2024_000' is not a finite"),
    "no header": ("\n".join(ROWS), "--no-header"),
    "comment": (with_row("# second day"), "--comment '#'"),
    "long comment": (with_row("# a, b, c, d, e"), "--comment '#'"),
    "many comments": ("# survey\n" * 70 + CLEAN, "--comment '#'"),
    "aligned": (CLEAN.replace(",", "   "), "--delimiter space"),
    "aligned with tabs": (with_row("1,,2,3,ash").replace(",", "\t"), "--delimiter space"),
    "yes and no": (as_csv(shaded=["Yes", "No"] * 30), "as 1 and 0"),
    "late code": (CLEAN + "2024_001,2,3,ash", "row 62, column 'gain': '2024_001'"),
    "late code in gzip": (gzip.compress(f"{CLEAN}1,2_0,3,ash".encode()), "'2_0'"),
    "late code after mixed line ends": (CLEAN.replace("\n", "\r\n", 9) + "1,2_0,3,ash", "'2_0'"),
    "two signs": (CLEAN + "1,+-1,3,ash", "row 62, column 'phase': '+-1'"),
    "NumPy": (b"\x93NUMPY\1\0", "a binary file"),
    "pickle": (pickle.dumps(X), "a binary file"),
    "RDS": (gzip.compress(b"X\n\0\0\0\3\x3f\xf0\0"), "a binary file"),
    "NUL": (with_row("1,2,3,a\0sh"), "row 32 has a NUL"),
    "NUL far down": (CLEAN + "1,2\x003,ash\n", "row 62 has a NUL"),
    "Cyrillic in utf-16": (CLEAN.replace("gain", "сила").encode("utf-16"), "--encoding"),
    "cp1252": (with_row("1,2,3,érable").encode("cp1252"), "--encoding"),
    "cp1252 far down": ((CLEAN + "1,2,3,ash\n" * 3000 + "1,2,3,é").encode("cp1252"), "--encoding"),
    "utf-16": (CLEAN.encode("utf-16-le"), "--encoding"),
    "repeated name": (CLEAN.replace("noise", "gain"), "columns 1 and 3 are both named 'gain'"),
    "header only": (HEADER, "no rows"),
    "empty": ("", "no rows"),
    "workbook": (b"PK\3\4\x14\0", "save the sheet as CSV"),
    "cut gzip": (STORED_GZIP[:-8], "truncated"),
    "damaged gzip": (STORED_GZIP.replace(b"\n1,2,3,", b"\n7,2,3,", 1), "damaged"),
    "Parquet in gzip": (gzip.compress(b"PAR1\x15\x04\0\0"), "unpack it"),
    "cut Parquet": (b"PAR1\x15\x04\0\0", "Parquet"),
}
DOUBTFUL = {
    "NA": (as_csv(np.where(CODES == 1, "NA", Y)), "--missing-label 'NA'"),
    "question mark": (with_row("1,2,3,?"), "--missing-label '?'"),
    "totals": (with_row("9,9,9,ash Total\n8,8,8,ash Total"), "row of totals"),
    "means": (with_row("1,1,1,Mean\n2,2,2,Mean"), "row of totals"),
    "commented row": (with_row("1,2,3,#ash"), "--comment"),
    "comment after a label": (with_row("1,2,3,ash # odd\n3,2,1,ash # odd"), "its own line"),
    "shuffled row numbers": (as_csv(n=np.arange(60) * 7 % 60), "--ignore n"),
    "row numbers with gaps": (as_csv(n=np.arange(60) ** 2), "--ignore n"),
    "row numbers that start again": (as_csv(index=np.arange(60) % 20), "--ignore index"),
    "identifiers": (as_csv(TreeID=np.arange(60) * 37 % 101), "--ignore TreeID"),
}
QUIET = {
    "integers": as_csv(age=np.arange(60) * 37 % 101),
    "sorted integers": as_csv(age=np.arange(60) // 2),
    "hours": as_csv(hour=np.arange(60) % 24),
    "signs": as_csv(np.array(["+", "-", "none"])[CODES]),
    "grades": as_csv(np.array(["total", "partial", "average"])[CODES]),
    "losses": as_csv(np.where(np.arange(60) % 6, "Minor", "Total loss")),
    "assay": as_csv(np.array(["Blank", "Lot #1", "Lot #2"])[CODES]),
    "wavelengths": CLEAN.replace("gain,phase,noise", "400,410.5,420"),
}


@pytest.mark.parametrize("form", DOUBTFUL)
def test_doubtful_data_are_refused(form, refuse):
    content, remedy = DOUBTFUL[form]
    write(content)
    assert remedy in refuse(*FIT)


@pytest.mark.parametrize("form", QUIET)
def test_ordinary_data_get_no_warning(form, run):
    write(QUIET[form])
    assert run(*FIT).err == ""


@pytest.mark.parametrize(
    ("usual", "odd", "remedy"),
    [
        ("p", "#p", "--comment"),
        ("p", "Subtotal", "totals"),
        ("p", "Totals: ", "totals"),
        ("p", "#N/A", ""),
        ("#1", "#2", ""),
    ],
)
def test_unused_first_column_gives_a_row_away(usual, odd, remedy, run, refuse):
    write("\n".join([f"plot,{HEADER}", *(f"{usual},{row}" for row in ROWS), f"{odd},1,2,3,ash"]))
    if remedy:
        err = refuse(*FIT, "--ignore", "plot")
        assert "row 62" in err
        assert remedy in err
    assert not run(*FIT, "--ignore", "plot", *["--keep-label", odd] * bool(remedy)).err


def test_open_quote_in_a_skipped_title(refuse):
    write('"Trees\n' + CLEAN)
    assert "row 1: a quote" in refuse(*FIT, "--skip", "1")


def test_repeated_header_is_no_lost_class(run):
    write(with_row(HEADER))
    assert "class" not in run(*FIT, "--drop-incomplete").err


def test_quoted_tab_stays_in_aligned_columns(run):
    write(CLEAN.replace(",", " \t").replace("ash", '"a\tsh"'))
    run(*FIT, "--delimiter", "space")
    same(da.load("m.dsc").classes_, ["a\tsh", "elm", "oak"])


def test_listed_row_numbers_get_no_warning(run):
    write(as_csv(id=range(60)))
    assert run(*FIT, "--features", "gain,id").err == ""


def test_a_first_row_of_data_is_not_taken_for_a_header(run, refuse):
    write("\n".join(ROWS))
    assert "--no-header" in refuse(*FIT, "--label", Y[0])
    assert "fitted to 59 rows" in run(*FIT, "--label", Y[0], "--header").out
    da.LDA().fit(X, Y).save("m.dsc")
    assert "--no-header" in refuse("predict", "m.dsc", "d.csv", "--ignore", Y[0])


def test_columns_without_a_header_are_matched_by_number_or_in_order(run):
    expected = ["prediction", *da.LDA().fit(X, Y).predict(X)]
    np.savetxt("bare.csv", X, delimiter=",")
    np.savetxt("first.csv", np.c_[Y, X], "%s", delimiter=",")
    run(*FIT)
    assert run("predict", "m.dsc", "bare.csv", "--no-header").out.split() == expected
    run("fit", "first.csv", "--no-header", "--label", "1", "-o", "m.dsc")
    for words in (
        "first.csv --no-header",
        "bare.csv --no-header",
        "d.csv --features " + " ".join(NAMES),
    ):
        assert run("predict", "m.dsc", *words.split()).out.split() == expected


@pytest.mark.parametrize(
    ("written", "name"), [('"phase" (dB)', "phase (dB)"), ('  "phase, deg"', "phase, deg")]
)
def test_names_with_odd_quotes(written, name, run):
    write(CLEAN.replace("phase", written))
    run(*FIT)
    assert_clean_model()
    assert da.load("m.dsc").feature_names_in_[1] == name


def test_hash_before_the_header_is_no_part_of_a_label_column(run):
    np.savetxt("d.csv", np.c_[Y, X], "%s", delimiter=",", header="tree,gain,phase,noise")
    run(*FIT)
    assert_clean_model()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.arff", "% trees\n@RELATION trees\n@DATA\n" + "\n".join(ROWS), "ARFF"),
        ("d.jsonl.gz", gzip.compress(b'{"gain": 1, "tree": "ash"}\n' * 9), "JSONL"),
        ("d.libsvm", "1 1:0.5 3:2\n" * 9, "LIBSVM"),
        ("d.npy", b"\x93NUMPY\1\0", "NumPy"),
        ("D.XLSX", b"PK\3\4\x14\0", "is a workbook; save the sheet as CSV"),
        ("d.csv.xz", b"\xfd7zXZ\0", "not with gzip"),
    ],
    ids=["ARFF", "JSON lines", "LIBSVM", "NumPy", "workbook", "xz"],
)
def test_extension_explains_only_a_failure(name, content, cause, run, refuse):
    write(content, name)
    assert cause in refuse("fit", name, *FIT[2:])
    write(CLEAN, name)
    run("fit", name, *FIT[2:])
    assert_clean_model()


@pytest.mark.parametrize("neighbour", ["1", "NA"])
def test_a_cell_has_one_value_whatever_its_neighbours(neighbour):
    numbers = ["+1", "-.5", "5.", "1E+5", "0.1000000000000000055", "1e-999", "1e999"]
    cases = {text: float(text) for text in numbers} | {" 2\xa0": 2, "\N{MINUS SIGN}2": -2}
    cases |= dict.fromkeys(["", "nan", "+NaN", "-nan(ind)", ".", "-"], np.nan)
    cases |= dict.fromkeys(["inf", "1_0", "+-1", "0x10", "1e", "e5", "1d5", "1 2", "1,5"], np.inf)
    values = [parse_numbers(pa.array([text, neighbour]), Notation())[0] for text in cases]
    np.testing.assert_array_equal(values, list(cases.values()))


def test_a_point_is_no_number_beside_decimal_commas():
    cells = pa.array(["1,5", "1.234", "1.234,5", ".", ","])
    np.testing.assert_array_equal(
        parse_numbers(cells, Notation(",")), [1.5, np.inf, np.inf, np.nan, np.inf]
    )


def test_one_column_with_decimal_commas_and_no_header(run):
    run(*FIT, "--features", "gain")
    expected = run("predict", "m.dsc", "d.csv").out
    write("".join(f"{x}\n".replace(".", ",") for x in X[:, 0]))
    assert run("predict", "m.dsc", "d.csv", "--no-header", "--decimal", ",").out == expected


def test_size_of_the_blocks_makes_no_difference(run, monkeypatch):
    write(with_row(",,,\n1,NA,2,ash"))
    printed, model = run(*FIT, "--drop-incomplete"), Path("m.dsc").read_bytes()
    monkeypatch.setattr("discriminant._cli.reading.text_table._BLOCK_CHARACTERS", 1)
    assert run(*FIT, "--drop-incomplete") == printed
    assert Path("m.dsc").read_bytes() == model


@pytest.mark.parametrize("save", [lambda: write(with_row("1,,2,ash")), write_parquet])
def test_fitting_does_not_import_pandas(save):
    save()
    code = f"""
import os, sys
from discriminant._cli import main
os.chdir({str(Path.cwd())!r})
print(main([*{FIT!r}, "--drop-incomplete"]), "pandas" in sys.modules)
"""
    assert run_python(code, prelude="").stdout.endswith("0 False\n")


def test_class_without_a_complete_row_is_named(run, refuse):
    write(with_row("1,?,2,fir\n1,,2,ash"))
    assert "every row of class 'fir' is" in run(*FIT, "--drop-incomplete").err
    write(as_csv(["ash"] * 60) + "1,?,2,fir")
    assert "every row of 'fir'" in refuse(*FIT, "--drop-incomplete")


def test_index_of_a_frame_in_parquet(run, refuse):
    write_parquet(__null_dask_index__=np.arange(60))
    run(*FIT)
    assert_clean_model()
    frame = pd.DataFrame(X, columns=NAMES, index=pd.Index(np.arange(60) * 37 % 101, name="plot"))
    frame.assign(tree=Y).to_parquet("d.csv")
    assert "--ignore plot" in refuse(*FIT)
    pq.write_table(pq.read_table("d.csv").replace_schema_metadata({"pandas": "{}"}), "d.csv")
    assert not run(*FIT).err


@pytest.mark.parametrize("form", SAME)
def test_file_gives_the_clean_model(form, run):
    content, *flags = SAME[form]
    write(content)
    run(*FIT, *flags)
    assert_clean_model()


@pytest.mark.parametrize("form", NAMED)
def test_cause_is_named(form, refuse):
    content, cause = NAMED[form]
    write(content)
    message = refuse(*FIT)
    assert "d.csv" in message
    assert cause in message


@pytest.mark.parametrize("name", ["it's run[1].csv", "r*.csv", "tree=x/a\\b?.gz", "~"])
def test_paths_are_literal(name, run):
    if WINDOWS and {"*", "?"} & set(name):
        pytest.skip("no file there can have this name")
    Path(name).parent.mkdir(exist_ok=True)
    write(CLEAN, name)
    for decoy in ("it's run1.csv", "run.csv"):
        write("the,wrong,file\n", decoy)
    run("fit", name, *FIT[2:])
    assert_clean_model()


def test_files_of_any_format_and_column_order_are_joined(run):
    write("\n".join([HEADER, *ROWS[:20]]))
    write("\n".join(";".join(row.split(",")[::-1]) for row in [HEADER, *ROWS[20:40]]), "b.csv")
    columns = {"Tree": Y[40:], **dict(zip(NAMES, X[40:].T, strict=True)), "more": Y[40:]}
    pq.write_table(pa.table(columns), "c.parquet")
    assert "'more'" in run("fit", "d.csv", "b.csv", "c.parquet", *FIT[2:]).err
    assert_clean_model()


def test_incomplete_rows_are_counted(run):
    write(with_row("1,NA,2,new\n1,2,3,\n,,,\n1,2"))
    err = run(*FIT, "--drop-incomplete").err
    assert "skipped 3 incomplete rows of 63; the first is d.csv, row 32" in err
    assert "skipped 1 empty row" in err
    assert_clean_model()


def test_short_rows_get_a_warning(run):
    write(as_csv(note=["fine"] * 58 + ["", ""]).replace(",\n", "\n"))
    assert "2 rows shorter than the header, first row 60" in run(*FIT, "--ignore", "note").err
    assert_clean_model()


def test_labels_stay_as_written_among_uneven_rows(run):
    labels = ['a,  "b"', "c\n\n7,d", "e  f"]
    write(as_csv(np.array(labels)[CODES]) + " \n")
    run(*FIT)
    same(da.load("m.dsc").classes_, labels)


def test_empty_line_in_a_single_column_is_a_row(run, refuse):
    run(*FIT, "--features", "gain")
    write("gain\n1\n\n2\nx\n")
    assert "row 5, column 'gain': 'x'" in refuse("predict", "m.dsc", "d.csv")
    lines = run("predict", "m.dsc", "d.csv", "--drop-incomplete").out.splitlines()
    assert [line == '""' for line in lines[1:]] == [False, True, False, True]


def test_wrapped_cells_in_a_large_uneven_file(run, refuse):
    count, note = 30_000, '"' + "some words\n" * 15 + '"'
    text = "a,tree,n\n \n" + "".join(f"{i},{i % 2},{note}\n\n" for i in range(count))
    write(text)
    run(*FIT, "--features", "a")
    close(da.load("m.dsc").means_[:, 0], [count / 2 - 1, count / 2])
    for line, cause in [("x,0,", ", column 'a'"), ('1,0,"', ": a quote"), ("1,0,,2", " has 4")]:
        write(text + line)
        assert f"row {2 * count + 3}{cause}" in refuse(*FIT, "--features", "a")


def test_open_quote_far_from_both_ends_of_a_large_file(refuse):
    row = "1,2,3," + "ash" * 30 + "\n"
    write(CLEAN + row * 50_000 + '1,2,3,"ash\n' + row * 200_000)
    assert "row 50062: a quote" in refuse(*FIT)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rows_between_stray_quotes_are_not_lost(line_end, run, refuse):
    notes = ["fine"] * 60
    notes[3] = "damp, then\ndry"
    write(as_csv(note=notes).replace("\n", line_end))
    assert not run(*FIT, "--ignore", "note").err
    notes[30], notes[40] = "ditto", "ditto"
    write(as_csv(note=notes).replace("ditto", '"').replace("\n", line_end))
    assert "row 32: a quoted cell runs on over 10 more" in refuse(*FIT, "--ignore", "note")


def test_many_cells_that_span_lines(run):
    note = '"x\n1,2,b,y\nz"'
    rows = (f"{i},{i * 7 % 13},b,ok" if i % 2 else f"{i},1,a,{note}" for i in range(900_000))
    write("\n".join(["p,q,tree,n", *rows, ""]))
    run(*FIT, "--features", "p,q")
    same(da.load("m.dsc").statistics_.counts, [450_000, 450_000])


def test_byte_order_mark_is_no_part_of_a_name(run):
    write(("\ufeff" + CLEAN).encode("utf-16-le"))
    run(*FIT, "--encoding", "utf-16-le")
    same(da.load("m.dsc").feature_names_in_, NAMES)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("2.0 10.0 3.0", [2, 3, 10]), ("+1 -1 0", [-1, 0, 1]), ("1.0 2.0 3.0", ["1.0", "2.0", "3.0"])],
)
def test_numbers_sort_as_numbers(labels, classes, run):
    write(as_csv(np.array(labels.split())[CODES]))
    assert not run(*FIT).err
    assert da.load("m.dsc").classes_.tolist() == classes
    assert not run("evaluate", "m.dsc", "d.csv", "--label", "tree").err


def test_faults_far_down_neither_lose_nor_repeat_rows(run, refuse):
    count = 200_000
    lines = [f"{i},{i % 7},{i % 2}\n" for i in range(count)]
    write("".join(["a,b,tree\n", *lines, "0.5,1,01\n", "x,1,0\n", "  \n", "1.5,2,01\n"]))
    assert f"row {count + 3}, column 'a': 'x'" in refuse(*FIT, "--features", "a,b")
    run(*FIT, "--drop-incomplete", "--features", "a,b")
    model = da.load("m.dsc")
    same(model.classes_, ["0", "01", "1"])
    same(model.statistics_.counts, [count / 2, 2, count / 2])
    close(model.means_[:, 0], [count / 2 - 1, 1, count / 2])


def test_parquet(run, refuse):
    write_parquet(__index_level_0__=np.arange(60))
    run(*FIT)
    assert_clean_model()
    write_parquet(phase=[1.0] * 41 + [None] * 19)
    assert "row 42, column 'phase'" in refuse(*FIT)
    assert "19 incomplete rows" in run(*FIT, "--drop-incomplete").err
    write_parquet(tree=[*Y[:59], None])
    assert "row 60, column 'tree'" in refuse(*FIT)
    write_parquet(id=["12_5"] * 60)
    assert "'12_5' is not a finite number" in refuse(*FIT)
    write_parquet(place=[{"x": 1, "y": [2]}] * 60, last=CODES)
    assert "'place' is nested" in refuse(*FIT)


@pytest.mark.parametrize(
    "kind", [pa.int8(), pa.uint64(), pa.bool_(), pa.string(), pa.duration("s")], ids=str
)
def test_parquet_types_that_hold_numbers(kind, run):
    values = np.arange(60) % 2
    column = pa.array(values, mask=np.arange(60) == 0).cast(kind)
    write_parquet(**{"a.b": column})
    assert "row 1, column 'a.b': the cell is empty" in run(*FIT, "--drop-incomplete").err
    close(da.load("m.dsc").means_, da.LDA().fit(np.c_[X, values][1:], Y[1:]).means_)


def test_parquet_decimals_are_numbers_and_dates_are_not(run, refuse):
    write_parquet(gain=[Decimal(str(x)) for x in X[:, 0].tolist()])
    run(*FIT)
    assert_clean_model()
    write_parquet(day=np.arange(60).astype("datetime64[D]"))
    assert "'1970-01-01' is not a finite number" in refuse(*FIT)


def test_unused_category_in_parquet_is_no_class(run):
    labels = pa.DictionaryArray.from_arrays(CODES + 1, ["yew", "ash", "elm", "oak"])
    write_parquet(tree=labels, phase=[None, *X[1:, 1]])
    assert "yew" not in "".join(run(*FIT, "--drop-incomplete"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("save", [lambda: write(CLEAN), write_parquet])
def test_name_that_is_not_utf8(save, run):
    save()
    name = os.fsdecode(b"caf\xe9")
    os.rename("d.csv", name)
    run("fit", name, *FIT[2:])
    assert_clean_model()


def test_repeated_name_in_parquet(refuse):
    pq.write_table(pa.table([X[:, 0], X[:, 1], Y], names=["a", "a", "tree"]), "d.csv")
    assert "columns 1 and 2 are both named 'a'" in refuse(*FIT)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_parquet_in_many_chunks(threads, run, refuse, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: threads)
    monkeypatch.setattr("discriminant._cli.reading.parquet_table.rows_per_chunk", lambda _: 7)
    write_parquet()
    run(*FIT, f"--n-threads={threads}")
    assert_clean_model()
    write_parquet(phase=np.where(np.arange(60) == 30, np.inf, X[:, 1]))
    assert "row 31, column 'phase': 'inf'" in refuse(*FIT, f"--n-threads={threads}")
    content = Path("d.csv").read_bytes()
    write(content[:4] + bytes(40) + content[44:])  # the header of the first page
    assert "not a sound Parquet file" in refuse(*FIT, f"--n-threads={threads}")


def test_parquet_labels_that_appear_late(run):
    labels = np.repeat(["it's", "b", None], [90_000, 900, 9]).tolist()
    values = pa.array(np.arange(len(labels)), mask=np.arange(len(labels)) == 5)
    pq.write_table(pa.table({"a": values, "tree": labels}), "d.csv")
    assert "10 incomplete rows" in run(*FIT, "--features", "a", "--drop-incomplete").err
    same(da.load("m.dsc").statistics_.counts, [900, 89_999])


@pytest.mark.parametrize("precision", [np.float16, np.float32])
def test_narrow_columns_keep_their_rank(precision, run):
    write_parquet(total=X.sum(axis=1).astype(precision))
    assert "dropped as constant or collinear" in run(*FIT).out
    assert da.load("m.dsc").rank_ == 3
