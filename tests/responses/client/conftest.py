import os
import ssl

import pytest
import trustme

from support.fake_model import FakeModel


@pytest.fixture(autouse=True)
def no_proxy(request, monkeypatch):
    if not request.path.name.startswith("test_llama"):  # which download
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)


@pytest.fixture(params=["responses", "chat"])
def api(request):
    return request.param


@pytest.fixture
def fake():
    with FakeModel() as fake:
        yield fake


@pytest.fixture
def certify(monkeypatch, tmp_path):
    """Makes a server's TLS context for a name, from an authority that SSL_CERT_FILE trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def certify(name="127.0.0.1", issuer=authority):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(name).configure_cert(context)
        return context

    return certify


@pytest.fixture(params=["plain", "tls"])
def either(request):
    """A fake model over plain TCP, then over TLS."""
    tls = request.getfixturevalue("certify")() if request.param == "tls" else None
    with FakeModel(tls=tls) as fake:
        yield fake
