import gzip
import io
import random
import stat
import tarfile
import zipfile

import pytest

from diffs.api import PlanInputs, make_plan
from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_upload
from diffs.load.trees import is_dangling
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import MEGABYTE, Limits

SMALL = Limits(max_upload_mb=1, max_unpacked_mb=2, max_files=5)
PLAIN = {"b.yaml": b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"}


def zipped(files, link=None, target="elsewhere"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
        if link:
            entry = zipfile.ZipInfo(link)
            entry.external_attr = stat.S_IFLNK << 16
            archive.writestr(entry, target)
    return buffer.getvalue()


def tarred(files, link=None, target="elsewhere"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        if link:
            entry = tarfile.TarInfo(link)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return buffer.getvalue()


def files_of(*uploads):
    return open_upload(uploads, SMALL)[0].tree.files


each_format = pytest.mark.parametrize("pack", [zipped, tarred])


@each_format
def test_an_archive_is_a_tree(pack):
    data = pack({"./a/b.yaml": b"1", "a\\é.yaml": b"2"})
    assert files_of(("in", data)) == {"/a/b.yaml": b"1", "/a/é.yaml": b"2"}


@each_format
@pytest.mark.parametrize("name", ["../a", "a/../../b", "/a", "C:\\a", "..\\a"])
def test_a_path_that_escapes_is_refused(pack, name):
    with pytest.raises(InputError, match="escapes"):
        files_of(("in", pack({name: b""})))


@each_format
@pytest.mark.parametrize("target", ["/b.yaml", "../b.yaml"])
def test_a_link_that_leaves_the_archive_is_refused(pack, target):
    with pytest.raises(InputError, match=r"'a\.yaml' is a link"):
        files_of(("in", pack({"b.yaml": b""}, link="a.yaml", target=target)))


def plan_of(*archives):
    sides = zip(("desired", "base"), archives, strict=False)
    opened = {side: open_upload([("in", data)]) for side, data in sides}
    return make_plan(PlanInputs(**Builder().build_all(opened, BuildOptions())))


@each_format
@pytest.mark.parametrize(
    ("files", "link", "target"),
    [
        (PLAIN, "a.yaml", "elsewhere"),
        (PLAIN, "a.yaml", "a.yaml"),
        (PLAIN, "kustomization.yaml", "elsewhere"),
        ({"README.md": b""}, ".k8s/a.yaml", "/b.yaml"),
        ({"kustomization.yaml": b"resources: [apps]"}, "apps", "elsewhere"),
        ({"Chart.yaml": b"{apiVersion: v2, name: a, version: 1.0.0}"}, "templates/a", "b"),
    ],
)
def test_a_link_to_nothing_is_an_error_where_it_would_be_read(request, pack, files, link, target):
    if "Chart.yaml" in files:
        request.getfixturevalue("helm")
    data = pack(files, link, target)
    with pytest.raises(InputError, match=f"{link}: this is a link to something that the archive"):
        plan_of(data, data)


@each_format
@pytest.mark.parametrize("files", [PLAIN, PLAIN | {"kustomization.yaml": b"resources: [b.yaml]"}])
@pytest.mark.parametrize(
    ("link", "target"),
    [("apps", "elsewhere"), (".venv/python", "/b.yaml"), (".idea/a.json", "../../b.yaml")],
)
def test_any_other_link_to_nothing_is_a_warning_even_if_unedited(pack, files, link, target):
    data = pack(files, link, target)
    assert [change.action for change in plan_of(data).changes] == ["create"]
    (warning,) = (d for d in plan_of(data, data).diagnostics if d.severity != "note")
    assert f"Skipped 1 link to something that the archive lacks: {link}." in warning.message


def test_a_link_to_nothing_that_is_pointed_elsewhere_is_an_unread_edit():
    assert plan_of(zipped(PLAIN, "apps", "one"), zipped(PLAIN, "apps", "two")).unread == ("apps",)


@each_format
@pytest.mark.parametrize(
    ("target", "copies"), [("../b/c", {"/a/l": b"1"}), ("../b", {"/a/l/c": b"1"}), ("..", {})]
)
def test_a_link_within_the_archive_is_a_copy(pack, target, copies):
    assert (
        files_of(("in", pack({"b/c": b"1"}, link="a/l", target=target))) == {"/b/c": b"1"} | copies
    )


@pytest.mark.parametrize("step", [1, -1])
def test_the_copy_of_a_folder_has_the_links_in_that_folder(step):
    buffer = io.BytesIO(zipped({"c/file": b"1", "b/own": b"2"}))
    links = [("a", "b"), ("b/linked", "../c/file"), ("b/up", ".."), ("d", "a/own"), ("b/no", "x")]
    with zipfile.ZipFile(buffer, "a") as archive:
        for name, target in links[::step]:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = stat.S_IFLNK << 16
            archive.writestr(entry, target)
    tree = open_upload([("in", buffer.getvalue())])[0].tree
    assert [path for path in tree.walk("/") if is_dangling(tree, path)] == ["/a/no", "/b/no"]
    assert [tree.peek(path) for path in ("/a/linked", "/a/own", "/d")] == [b"1", b"2", b"2"]
    assert len(tree.files) == 8


@each_format
@pytest.mark.parametrize(
    ("files", "variable"),
    [
        ({"a": bytes(3 * MEGABYTE)}, "UNPACKED_MB"),
        ({"a": bytes(MEGABYTE), "b": bytes(MEGABYTE + 1)}, "UNPACKED_MB"),
        (dict.fromkeys("abcdef", b""), "FILES"),
        ({"a": random.Random(1).randbytes(MEGABYTE + 1)}, "UPLOAD_MB"),
    ],
)
def test_limits_are_named(pack, files, variable):
    with pytest.raises(LimitError, match=f"TOPOPLAN_MAX_{variable}"):
        files_of(("in", pack(files)))


def test_a_gzipped_file_is_that_file():
    assert files_of(("a.yaml.gz", gzip.compress(b"a: 1"))) == {"/a.yaml": b"a: 1"}


def test_namesakes_in_an_upload_are_all_kept():
    assert files_of(("a.yaml", b"1"), ("a.yaml", b"2")) == {"/a.yaml": b"1", "/a (2).yaml": b"2"}


def test_a_binary_terraform_plan_names_the_command():
    with pytest.raises(InputError, match="show -json"):
        files_of(("plan", zipped({"tfplan": b"", "tfstate": b""})))


@each_format
def test_a_damaged_archive_is_an_input_error(pack):
    rng = random.Random(3)
    refused = 0
    for _ in range(400):
        data = bytearray(pack({"a.yaml": b"a: 1\n" * 20, "b/c.yaml": b"b: 2\n"}))
        data[rng.randrange(4, len(data))] = rng.randrange(256)
        try:
            kept = files_of(("in", bytes(data[: rng.choice([None, rng.randrange(4, len(data))])])))
            assert kept.get("/a.yaml", b"a: 1\n" * 20) == b"a: 1\n" * 20
        except InputError:
            refused += 1
    assert refused > 200


def test_a_tar_without_a_checksum_never_loses_a_file_in_silence():
    files = {"a.yaml": b"1", "b.yaml": b"2"}
    whole = gzip.decompress(tarred(files))
    assert len(files_of(("in", whole))) == len(files)
    second_header = 2 * tarfile.BLOCKSIZE
    damaged = whole[:second_header] + b"x" + whole[second_header + 1 :]
    for data in (damaged, *(whole[:end] for end in range(300, 2 * second_header, 4))):
        with pytest.raises(InputError, match="cannot be read"):
            files_of(("in", data))


def test_any_name_stays_inside_the_upload_or_is_refused():
    rng = random.Random(4)
    pieces = ["..", ".", "/", "//", "\\", "a", "C:", " ", "\0", "\udc80", "é", "~"]
    refused = 0
    for _ in range(3000):
        name, other = ("".join(rng.choices(pieces, k=rng.randrange(1, 6))) for _ in range(2))
        try:
            tree = open_upload([(name, b"1"), ("z", b"2")], SMALL)[0].tree
        except InputError:
            refused += 1
            continue
        assert sorted(map(tree.read, tree.walk("/"))) == [b"1", b"2"]
        for path in (*tree.files, tree.resolve("/a", other) or "/"):
            assert path.startswith("/")
            assert ".." not in path.split("/")
    assert 0 < refused < 3000


@pytest.mark.parametrize(
    "pack", [zipped, tarred, lambda files: gzip.compress(files["a.yaml"])], ids=["zip", "tar", "gz"]
)
def test_an_archive_is_refused_for_compressing_better_than_manifests_can(pack):
    with pytest.raises(LimitError, match="pass them unpacked"):
        open_upload([("a", pack({"a.yaml": b"\n" * (20 * MEGABYTE)}))], Limits())
    one = "".join(f"  setting-{number}: value\n" for number in range(200))
    alike = "".join(f"---\nname: n{number}\ndata:\n{one}" for number in range(5000)).encode()
    assert len(alike) > 16 * MEGABYTE
    assert [*open_upload([("a", pack({"a.yaml": alike}))], Limits())[0].tree.files.values()] == [
        alike
    ]
