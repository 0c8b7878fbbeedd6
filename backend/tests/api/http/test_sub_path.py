import re

import httpx2


def test_it_follows_its_public_path_whether_or_not_the_proxy_passes_that_on(new_console):
    console = new_console("--public-url", "https://tools.test/db/pgvac")
    assert "link: https://tools.test/db/pgvac/setup#" in console.output
    for host, prefix, base in (
        ("tools.test", "/db/pgvac", "/db/pgvac/"),
        ("tools.test:443", "", "/db/pgvac/"),
        ("localhost", "", "/"),
    ):
        with httpx2.Client(
            base_url=console.url + prefix, headers={"Host": host}, timeout=60, trust_env=False
        ) as client:
            page = client.get("/servers/s/live")
            assert f'<base href="{base}"' in page.text
            [nonce] = re.findall(r'nonce="([^"]+)"', page.text)
            assert page.headers["content-security-policy"].endswith(f"style-src 'self' 'nonce-{nonce}'")
            script = client.get(re.search(r'src="\./(assets/[^"]+)"', page.text)[1])
            assert "immutable" in script.headers["cache-control"]
            assert client.get("/api/v1/session").json()["needs_setup"]
