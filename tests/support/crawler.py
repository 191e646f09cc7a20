from urllib.parse import urldefrag, urljoin

from bs4 import BeautifulSoup


def crawl(client, start, within):
    """Follows every link under the prefixes `within`, and returns each page's text by path."""
    pages, queue = {}, list(start)
    while queue:
        path = queue.pop()
        if path in pages or not path.startswith(within):
            continue
        response = client.get(path)
        assert response.status_code < 500, path
        body = b"".join(response.streaming_content) if response.streaming else response.content
        pages[path] = body.decode(errors="replace")
        if response.status_code in (301, 302):
            queue.append(response["Location"])
        if response["Content-Type"].startswith("text/html"):
            for tag in BeautifulSoup(body, "html.parser").select("a[href], [hx-get]"):
                queue.append(urldefrag(urljoin(path, tag.get("href") or tag.get("hx-get", ""))).url)
    return pages
