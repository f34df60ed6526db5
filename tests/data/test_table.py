import pytest

from pvedge.errors import DatasetError
from tests.data.building import contents, inner, opened, photos, write_folder

FILES = contents(["img/a.jpg", "img/é b.jpg", "img/c.png"])
EXPECTED = {"img/a.jpg": ("normal",), "img/é b.jpg": ("chip",)}
SAVED = {
    "plain": "path,label\nimg/a.jpg,normal\nimg/é b.jpg,chip\n",
    "semicolons, BOM, CRLF": "\ufeffpath;label\r\nimg/a.jpg;normal\r\nimg/é b.jpg;chip",
    "tabs, old Mac": "path\tlabel\rimg/a.jpg\tnormal\rimg/é b.jpg\tchip\r",
    "sep line": "sep=;\npath;label\nimg/a.jpg;normal\nimg/é b.jpg;chip\n",
    "titles": "Lot 7, line 2;;\nName;QC lab\n;;\nFile Name;Class;\nimg/a.jpg;OK;\nimg/é b.jpg;Chip;\nend;;",
    "padding, blanks": ' Image , LABEL \n\n img/a.jpg , Good \n,\n "img/é b.jpg", "CHIP"\n\n',
    "index column": ",label,image_path\n0,normal,img/a.jpg\n1,chip,img/é b.jpg\n",
    "units and total": "path,label\n(file),(text)\nimg/a.jpg,normal\nimg/é b.jpg,chip\nTotal,2\n",
    "no header": "img/a.jpg,normal\nimg/é b.jpg,chip\n",
    "repeated header": "path,label\nimg/a.jpg,normal\npath,label\nimg/é b.jpg,chip\n",
    "Windows paths": "path,label\n.\\IMG\\A.JPG,normal\nC:\\Users\\qc\\data\\img\\é b.jpg,chip\n",
    "bare and decomposed names": "file,label\na.jpg,normal\ne\u0301 b.jpg,chip\n",
    "copied as path": 'path,label\n"""C:\\d\\img\\a.jpg""",ok\n\u202aC:\\d\\img\\é b.jpg,chip\n',
    "joined files": "\ufeffpath,label\nimg/a.jpg,normal\n\ufeffpath,label\nimg/é b.jpg,chip\n",
    "an address above": "Made by,qc@example.com\n\npath,label\nimg/a.jpg,normal\nimg/é b.jpg,chip\n",
    "a hint, wide letters": "Photo,QC result (OK/NG)\nimg/a.jpg,ＯＫ\nimg/é b.jpg,chip\n",
    "a question, decimal commas": "Photo;Chip? (1/0)\nimg/a.jpg;0,00\nimg/é b.jpg;1,00\n",
    "folder column": "folder,file,label\nimg,a.jpg,normal\nimg,é b.jpg,chip\n",
    "class is the product": "path,class,status\nimg/a.jpg,aspirin,ok\nimg/é b.jpg,zinc,chip\n",
    "a column for each kind": "filename,chip,crack\nimg/a.jpg,0,0\nimg/é b.jpg,1,0\n",
}


def labels(dataset):
    return {inner(sample): sample.labels for sample in dataset.samples}


@pytest.fixture
def table(tmp_path):
    return lambda text, **options: opened(
        write_folder(tmp_path, {**FILES, "labels.csv": text}) / "labels.csv", **options
    )


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_is_read_as_it_was_saved(table, form):
    assert labels(table(SAVED[form])) == EXPECTED


@pytest.mark.parametrize("form", ["plain", "Windows paths", "bare and decomposed names", "folder column"])
def test_a_csv_inside_a_folder_or_zip_labels_it_and_unlisted_photos_are_named(dataset_of, form):
    dataset = dataset_of({f"top/{name}": data for name, data in {**FILES, "x.csv": SAVED[form]}.items()})
    assert labels(dataset) == {f"top/{name}": label for name, label in EXPECTED.items()}
    assert "c.png" in dataset.notes[0]


@pytest.mark.parametrize(
    ("encoding", "name", "label", "guessed"),
    [
        ("cp1252", "comprimé", "ébréché", "Windows-1252"),
        ("cp1252", "Größe – 5 µm", "beschädigt", "Windows-1252"),
        ("cp932", "錠剤の写真①", "欠け", "Shift-JIS"),
        ("cp932", "表面", "割れ", "Shift-JIS"),  # The second byte of 表 is a backslash.
        ("utf-16", "알약", "скол", None),
        ("utf-16-le", "comprimé", "chip", None),
        ("utf-8", "✓", "ébréché", None),
    ],
)
def test_a_csv_is_read_in_the_encodings_that_excel_saves(dataset_of, encoding, name, label, guessed):
    text = f"path,label,lot\r\na.jpg,ok,7\r\n{name}.jpg,{label},{name}\r\n"
    files = {**contents(["a.jpg", f"{name}.jpg"]), "labels.csv": text.encode(encoding)}
    dataset = dataset_of(files, defective=(label,))
    assert labels(dataset) == {"a.jpg": ("normal",), f"{name}.jpg": (label,)}
    assert dataset.samples[1].groups == {"lot": name}
    assert [f"guessed as {guessed}" in note for note in dataset.notes] == ([True] if guessed else [])


@pytest.mark.parametrize(
    "start", ["BM", "ID3", "MZ", "GIF89a", "# coding: cp1252", "+AGE-", "\x1b$B", "\x01"]
)
def test_utf_8_is_read_as_utf_8_whatever_it_starts_with(table, start):
    dataset = table(f"{start}\n{SAVED['plain']}")
    assert (labels(dataset), dataset.notes) == (EXPECTED, ())


def test_one_accent_at_the_end_of_a_long_csv_is_read(table):
    text = "path,label\n" + "img/a.jpg,normal\n" * 20_000 + "img/é b.jpg,chip\n"
    assert labels(table(text.encode("cp1252"))) == labels(table(text)) == EXPECTED


@pytest.mark.parametrize("row", ["скол.jpg,chip", "a.jpg,скол"], ids=["path", "label"])
def test_a_wrongly_decoded_path_or_label_is_blamed_on_the_encoding(dataset_of, row):
    files = {**contents(["a.jpg", "скол.jpg"]), "labels.csv": f"path,label\n{row}\n".encode("cp1251")}
    with pytest.raises(DatasetError, match=r"encoding was guessed as .* is garbled, save it as CSV UTF-8"):
        dataset_of(files, defective=("скол",))


def test_a_wrong_guess_that_raises_nothing_is_noted(table, dataset_of):
    [note] = table("path,label,lot\nimg/a.jpg,ok,партия\n".encode("cp1251")).notes
    assert "encoding was guessed" in note
    unused = "path,label\nok/000.jpg,годен\n".encode("cp1251")
    assert "encoding was guessed" in dataset_of({**contents(photos("ok", "ng")), "x.csv": unused}).notes[-1]


def test_split_tablet_and_other_columns_are_kept_as_text(table):
    [sample] = table("path,label,Split,Tablet ID,Phone,Lot\nimg/a.jpg,ng,Validation,007,<b>,0012\n").samples
    assert (sample.split, sample.tablet, sample.groups) == ("val", "007", {"Phone": "<b>", "Lot": "0012"})
    assert sample.read() == b"img/a.jpg"


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nimg/a.jpg,crack;chip\n",
        'path,labels\nimg/a.jpg,"Chip, crack"\n',
        "path;label\nimg/a.jpg;defective + chip + crack\n",
        "path,label\nimg/a.jpg,chip\nimg/a.jpg,crack\n",
        "path,chip,crack,dirt\nimg/a.jpg,x,x,\n",
    ],
)
def test_a_photo_may_have_several_defect_kinds(table, text):
    dataset = table(text)
    assert labels(dataset) == {"img/a.jpg": ("chip", "crack")}


def test_splits_are_known_under_any_heading_and_tablets_as_pandas_saves_them(table):
    dataset = table("path,label,Train/Test,tablet\nimg/a.jpg,ok,train,17.0\nimg/c.png,ng,test,NaN\n")
    assert [(each.split, each.tablet) for each in dataset.samples] == [("train", "17"), ("test", None)]


@pytest.mark.parametrize(("columns", "rows"), [(1001, 1), (2, 1 << 20), (1000, 20_000)])
def test_a_csv_past_a_limit_is_refused(table, columns, rows):
    with pytest.raises(DatasetError, match="over the limit"):
        table("path,label" + ",more" * (columns - 2) + "\n" + "img/a.jpg,ok\n" * rows)


def test_over_a_thousand_classes_are_refused(table):
    kinds = ("chip " * (n % 40 + 1) + "dent " * (n // 40) for n in range(1001))
    with pytest.raises(DatasetError, match="limit of 1000 classes"):
        table("path,label\n" + "".join(f"img/a.jpg,{kind}\n" for kind in kinds))


def test_numbers_are_asked_about_unless_the_heading_says_what_they_mean(table):
    rows = "\nimg/a.jpg,0\nimg/c.png,1\n"
    with pytest.raises(DatasetError, match=r"'0', '1'.*--normal 0"):
        table("path,label" + rows)
    for dataset, expected in [
        (table("path,label" + rows, defective=("0",), normal=("1",)), [True, False]),
        (table("path,Defective" + rows), [False, True]),
        (table("path,is_ok" + rows), [True, False]),
    ]:
        assert [sample.defective for sample in dataset.samples] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no photo"),
        ("path,label\nimg/a.jpg,ok\n".encode("utf-16")[:-1], "CSV UTF-8"),
        (b"PK\3\4\x14\0\0\0\xff\xfe\x81", "CSV UTF-8"),
        ("path,weight\nimg/a.jpg,3\n", "no label column.*'weight'"),
        ("path,label\nimg/c.png,ok\nimg/a.jpg,\n", "line 3.*no label"),
        ("path,label\nimg/a.jpg,\nimg/c.png,ok\n", "line 2.*no label"),
        ("path,label\nimg/a,ng\nimg/c.png,ok\n", "line 2.*cannot find"),
        ("path,label\nimg/a.jpg,ok\n,chip\n", "line 3.*blank"),
        ("path,label\nimg/a.jpg,ok\nother/c.png,ng\n", "line 3.*cannot find 'other/c.png'"),
        ("path,label\nimg/a.jpg,ok;chip\n", "line 2.*both"),
        ("path,label\nimg/a.jpg,ok,chip\n", "line 2.*more cells"),
        ('path,label,note\nimg/a.jpg,ok,"5 mm\nimg/c.png,ng,x\n', "quote"),
        ("path,label\nimg/a.jpg,ok\nimg/a.jpg,ng\n", r"line 3.*a\.jpg.*opposite"),
        ("path,label,split\nimg/a.jpg,ok,train\nimg/a.jpg,ok,test\n", r"line 3.*a\.jpg.*split"),
        ("path,label,split\nimg/a.jpg,ok,fold1\n", "line 2.*'fold1'"),
        ("path,defective\nimg/a.jpg,1\nimg/c.png,#N/A\n", "line 3.*'#n/a'"),
        ("path,defective\nimg/a.jpg,1\nimg/c.png,\n", "line 3.*no label"),
        ("path,chip,скол\nimg/a.jpg,1,0\nimg/c.png,0,1\n", "'скол'.*--defective"),
        ("path,status,chip\nimg/a.jpg,ok,0\nimg/c.png,ok,1\n", "line 3.*'status' says normal.*'chip'"),
        ("path,status,defect\nimg/a.jpg,ok,\nimg/c.png,ok,chip\n", "line 3.*'defect' says 'chip'"),
        ("path,status,ok\nimg/a.jpg,ok,1\nimg/c.png,ok,0\n", "line 3.*'ok' says '0'"),
        ("path,ok\nimg/a.jpg,y\nimg/c.png,x\n", "line 3.*'x' under 'ok'"),
        ("path,label,,path,label\nimg/a.jpg,ok,,img/c.png,ng\n", "two columns 'path'"),
        ("path,chip,Chip\nimg/a.jpg,1,0\n", "two columns 'chip'"),
        ("front,back,label\nimg/a.jpg,img/c.png,ng\n", "line 2.*several photos"),
        ("path,label\nimg/a.jpg,ok\n#REF!,chip\n", "line 3.*cannot find '#REF!'"),
        ("path,label\nimg/a.jpg,ok\nChecked by,J. Doe\n", "line 3.*cannot find 'Checked by'"),
        ("path,chip,crack\nimg/a.jpg,1,2\nimg/c.png,0,1\n", "'crack'"),
        ("path,label\nD:/lot1/img/a.jpg,ok\nD:/lot2/img/a.jpg,ok\n", "line 3.*own row"),
    ],
)
def test_a_doubtful_csv_is_refused_with_the_line_and_the_cure(table, text, message):
    with pytest.raises(DatasetError, match=message):
        table(text)


def test_a_bare_name_that_fits_two_photos_is_refused(dataset_of):
    with pytest.raises(DatasetError, match="could be"):
        dataset_of({**contents(photos("a", "b")), "labels.csv": "file,label\n000.jpg,ok\n"})


def test_paths_may_leave_the_folder_of_the_csv(tmp_path):
    text = f"path,label\n../img/a.jpg,ok\n{tmp_path / 'img/c.png'},ng\n"
    dataset = opened(write_folder(tmp_path, {**FILES, "lists/a.csv": text}) / "lists/a.csv")
    assert [sample.read() for sample in dataset.samples] == [b"img/a.jpg", b"img/c.png"]


def test_an_absolute_path_into_the_folder_is_the_photo_that_lies_there(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"a.jpg": "1", "a.csv": f"path,label\n{tmp_path / 'a.jpg'},ok"}))
    dataset = opened(".")
    assert ([sample.name for sample in dataset.samples], dataset.notes) == (["a.jpg"], ())


def test_a_partial_csv_does_not_answer_for_a_doubtful_class_folder(dataset_of):
    with pytest.raises(DatasetError, match="'misc'"):
        dataset_of({**contents(photos("ok", "misc")), "log.csv": "path,label\nok/000.jpg,ok\n"})


def test_a_csv_named_after_a_split_gives_that_split(dataset_of):
    tables = {"train.csv": SAVED["plain"], "test_labels.csv": "path,label\nimg/c.png,ng\n"}
    assert [sample.split for sample in dataset_of({**FILES, **tables}).samples] == ["test", "train", "train"]


def test_a_broken_csv_among_several_is_not_passed_over(dataset_of):
    tables = {"train.csv": SAVED["plain"], "test.csv": "path,label\nimg/c.png,maybe\n"}
    with pytest.raises(DatasetError, match="maybe"):
        dataset_of({**FILES, **tables})


def test_a_csv_beside_class_folders_adds_its_tablets(dataset_of):
    text = "path,label,tablet\ntrain/ok/000.jpg,normal,A\nval/ng/000.jpg,chip,B\n"
    dataset = dataset_of({**contents(photos("train/ok", "val/ng", count=1)), "meta.csv": text})
    found = [(sample.labels, sample.split, sample.tablet) for sample in dataset.samples]
    assert found == [(("normal",), "train", "a"), (("chip",), "val", "b")]


def test_a_csv_that_disputes_the_class_folders_is_refused(dataset_of):
    text = "path,label\nok/000.jpg,ok\nng/000.jpg,ok\n"
    with pytest.raises(DatasetError, match=r"two labels to .*ng.000\.jpg"):
        dataset_of({**contents(photos("ok", "ng", count=1)), "meta.csv": text})


@pytest.mark.parametrize("text", ["date,operator\n1,2\n", "path,label\nok/000.jpg,ok\n"])
def test_a_csv_about_something_else_leaves_the_folders_in_charge(dataset_of, text):
    dataset = dataset_of({**contents(photos("ok", "ng")), "log.csv": text})
    assert len(dataset.samples) == 4
    assert "log.csv" in dataset.notes[0]
