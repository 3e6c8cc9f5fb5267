"""run.py, with real pip and uv, on small packages that need no network."""

import hashlib
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import run
from packages import Project, index, wheel
from teams import skip_unless_ci

pytestmark = pytest.mark.slow
PASSWORD = "dummy-password-0123"
PARTS = [f"big/part{number}.py" for number in range(1500)]
posix_only = pytest.mark.skipif(os.name == "nt", reason="Needs process groups and symlinks.")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not find_spec("uv"):
        skip_unless_ci("This needs uv, which run.py installs where it can.")
    import uv

    folder = tmp_path_factory.mktemp("packages")
    program, version = Path(uv.find_uv_bin()), run.UV.removeprefix("uv==")
    files = {f"uv/{path.name}": path.read_bytes() for path in Path(uv.__path__[0]).glob("*.py")}
    files[f"uv-{version}.data/scripts/{program.name}"] = program.read_bytes()
    wheel(folder, "uv", version, files=files)
    wheel(folder, "lesson")
    wheel(folder, "lesson", "2.0")
    wheel(folder, "tool")
    wheel(folder, "pytest", files={"pytest.py": "import sys, tool; print(sys.argv[1:])"})
    wheel(folder, "big", files=dict.fromkeys(["big/__init__.py", *PARTS], "whole = True"))
    return folder


@pytest.fixture(scope="module")
def first(packages, tmp_path_factory):
    """A project after its first install, which needed only uv."""
    project = Project(tmp_path_factory.mktemp("first") / "clone", packages)
    project.write("requirements.txt", run.UV)
    project.run("install")
    return project


@pytest.fixture
def empty(packages, tmp_path):
    project = Project(tmp_path / "my clone", packages)
    # If uv ignored pip's settings, it would ask a public index for these names. This refuses.
    with index(tmp_path / "nothing") as dead_end:
        project.env["HTTPS_PROXY"] = dead_end
        yield project
    shutil.rmtree(project.folder, ignore_errors=True)


@pytest.fixture
def project(empty, first):
    """Copying a .venv is much quicker than making one."""
    shutil.copytree(first.venv, empty.venv, symlinks=True)
    return empty


def configure(project, **settings):
    """Replaces the project's sources of packages with a pip configuration file."""
    for name in ("PIP_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS"):
        del project.env[name]
    settings = {"extra_index_url": "", "find_links": ""} | settings  # Over the machine's own.
    lines = [f"{name.replace('_', '-')} = {value}" for name, value in settings.items()]
    project.write("pip.conf", "\n".join(["[global]", *lines]))
    project.env["PIP_CONFIG_FILE"] = str(project.folder / "pip.conf")


def test_it_installs_again_only_after_a_change_or_a_failure(project):
    assert "Installing" in project.run("install")
    assert project.installer("lesson") == "uv"
    assert project.run("install") == ""
    project.write("pyproject.toml", "# Changed.")
    assert "Installing" in project.run("install")
    project.write("requirements.txt", "missing==1.0")
    said = project.run("install", fails=True)
    assert "missing==1.0" in said and "The install failed" in said and "Traceback" not in said
    project.write("requirements.txt", "lesson==1.0")
    assert "Installing" in project.run("install")


def test_the_test_tools_come_with_the_test_command(project):
    project.write("requirements-test.txt", "tool==1.0\npytest==1.0")
    project.run("install")
    assert project.installer("tool") is None
    assert project.run("test", "-k", "a b").endswith("'-k', 'a b']\n")
    assert project.run("install", "--test") == "" and project.find("__pycache__/pytest.*.pyc")


def test_failing_to_get_the_test_tools_leaves_the_lessons_installed(project):
    project.write("requirements-test.txt", "missing==1.0")
    assert "The install failed" in project.run("test", fails=True)
    assert project.run("install") == "" and project.installer("lesson") == "uv"


def test_first_imports_are_compiled_where_python_writes_no_bytecode(project):
    project.write("adk_lessons.py", "import lesson")
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    project.run("install")
    assert project.find("__pycache__/lesson.*.pyc")


def test_a_venv_of_version_1_0_is_upgraded_and_keeps_its_other_packages(project):
    pip = [project.python, "-m", "pip", "install", "lesson==1.0", "tool"]
    subprocess.run(pip, env=project.env, check=True, capture_output=True)
    old = hashlib.sha256(b"lesson==1.0\0" + os.fsencode(project.folder)).hexdigest()
    project.write(".venv/installed.sha256", old)
    project.write("requirements.txt", "lesson==2.0")
    project.run("install")
    assert [info.name for info in project.find("lesson-*")] == ["lesson-2.0.dist-info"]
    assert (project.installer("lesson"), project.installer("tool")) == ("uv", "pip")


def test_uv_uses_pips_index_and_password_and_not_its_own_settings(project, packages):
    with index(packages, f"me:{PASSWORD}") as url:
        configure(project, index_url=url)
        project.env["UV_OFFLINE"] = "1"
        project.write("uv.toml", "offline = true")
        assert PASSWORD not in project.run("install")
    assert project.installer("lesson") == "uv"


def test_uv_looks_in_every_index_for_the_pinned_version(project, packages, tmp_path):
    wheel(tmp_path / "extra", "lesson", "0.1")
    wheel(tmp_path / "extra", "private")
    project.write("requirements.txt", "lesson==1.0\nprivate==1.0")
    with index(packages) as main, index(tmp_path / "extra") as extra:
        configure(project, index_url=main, extra_index_url=extra)
        project.run("install")
    assert project.installer("lesson") == project.installer("private") == "uv"


def test_uv_keeps_away_from_the_index_if_pip_must(project, packages):
    with index(packages) as url:
        configure(project, index_url=url, no_index="true")
        assert "The install failed" in project.run("install", fails=True)
    assert project.installer("lesson") is None


def test_uv_uses_pips_proxy_and_constraints(project, packages, tmp_path):
    (tmp_path / "limits.txt").write_text("lesson<2", encoding="utf-8")
    project.write("requirements.txt", "lesson")
    with index(tmp_path / "nothing") as url, index(packages) as proxy:
        configure(project, index_url=url, proxy=proxy, constraint=tmp_path / "limits.txt")
        project.run("install")
    assert project.installer("lesson") == "uv" and project.find("lesson-1.0.dist-info")


def company_tls(path):
    """A server's context, whose self-signed certificate is written to path."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=company"), timedelta(days=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = unsigned.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, path.with_suffix(".key"))
    return context


@pytest.mark.parametrize("setting", ["cert", "trusted_host"])
def test_uv_trusts_what_pip_trusts(project, packages, tmp_path, setting):
    values = {"cert": tmp_path / "company.pem", "trusted_host": "127.0.0.1"}
    project.env["NO_PROXY"] = "127.0.0.1"
    with index(packages, tls=company_tls(values["cert"])) as url:
        configure(project, index_url=url, **{setting: values[setting]})
        project.run("install")
    assert project.installer("lesson") == "uv"


@pytest.mark.parametrize(
    "reason", ["pip could not get uv", "uv could not install", "uv cannot follow"]
)
def test_pip_installs_where_uv_cannot(project, packages, reason):
    if reason == "pip could not get uv":
        shutil.rmtree(*project.find("uv-*.dist-info"))
        project.env["PIP_FIND_LINKS"] = (packages / "lesson").as_uri()
    elif reason == "uv could not install":
        project.env["UV_CACHE_DIR"] = str(project.folder / "run.py" / "not a folder")
    else:
        project.env["PIP_ONLY_BINARY"] = ":all:"
    assert reason in project.run("install")
    assert project.installer("lesson") == "pip"


@pytest.mark.parametrize("setting", ["index_url", "proxy"])
def test_a_failure_shows_no_password(project, packages, setting):
    with index(packages) as url:
        bad = f"http://me:{PASSWORD}@127.0.0.1:not-a-port/"
        configure(project, **{"index_url": url, setting: bad})
        said = project.run("install", fails=True)
    assert "not-a-port" in said and PASSWORD not in said


def start_until(project, pattern, *args):
    """Starts run.py, and returns as soon as it has made this file."""
    process = subprocess.Popen([*project.command, *args], env=project.env, start_new_session=True)
    while not list(project.venv.glob(pattern)):
        assert process.poll() is None, f"It ended before it made {pattern}."
        time.sleep(0.002)
    return process


def kill_at(project, pattern, *args):
    process = start_until(project, pattern, *args)
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL


@posix_only
def test_a_first_install_recovers_from_one_kill_after_another(empty):
    empty.write("requirements.txt", "big==1.0")
    kill_at(empty, "pyvenv.cfg", "install")
    for name in ("pip/_internal", "uv", "big/part*"):
        kill_at(empty, f"lib/*/site-packages/{name}", "install")
    empty.run("install")
    assert empty.installer("big") == "uv" and empty.installer("pip") == "pip"
    assert len(empty.find("big/part*.py")) == len(PARTS)
    assert (empty.venv / "bin/activate").exists()


@posix_only
def test_pip_recovers_from_a_kill_once_the_package_is_listed(project):
    project.write("requirements.txt", "big==1.0")
    project.env["PIP_ONLY_BINARY"] = ":all:"
    kill_at(project, "lib/*/site-packages/big-1.0.dist-info/METADATA", "install")
    assert not project.find("big-1.0.dist-info/INSTALLER")
    project.run("install")
    assert project.installer("big") == "pip"


@posix_only
def test_half_a_test_tool_is_not_left_for_the_lessons_to_load(project):
    project.write("requirements-test.txt", "big==1.0")
    project.env["PIP_ONLY_BINARY"] = ":all:"
    kill_at(project, "lib/*/site-packages/big-1.0.dist-info/METADATA", "test")
    project.run("install")
    assert not project.find("big-*.dist-info") and project.installer("lesson") == "pip"


def test_a_package_that_was_half_removed_comes_back(project):
    project.run("install")
    project.find("lesson.py")[0].unlink()
    project.write("pyproject.toml", "# Changed.")
    project.run("install")
    assert project.installer("lesson") == "uv"


@posix_only
def test_a_second_run_waits_for_the_first(project):
    other = start_until(project, "unfinished", "install")
    project.run("install")
    assert project.installer("lesson") == "uv" and other.wait() == 0


def test_a_clone_under_a_japanese_name_leaves_only_ascii_for_python_to_read(packages, tmp_path):
    project = Project(tmp_path / "山田", packages)
    files = {"_adk_delegation_lessons.pth": str(project.folder)}  # As an editable install has it.
    project.write("requirements.txt", wheel(tmp_path, "course", files=files).as_uri())
    project.write("ours.py", "")
    project.run("install")
    assert project.find("*lessons.pth")[0].read_bytes().isascii()
    subprocess.run([project.python, "-I", "-c", "import ours"], check=True)


def test_an_incomplete_clone_is_named(empty):
    (empty.folder / "pyproject.toml").unlink()
    said = empty.run("install", fails=True)
    assert "pyproject.toml" in said and "clone is complete" in said and "Traceback" not in said


def test_an_old_python_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 9, 1))
    with pytest.raises(SystemExit, match="needs Python 3.11 or newer, and this is 3.9"):
        run.main([])
