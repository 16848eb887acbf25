"""The addresses on the page that alerts link to."""


def clip_link(page_url: str, clip_id: int) -> str:
    return f"{page_url.rstrip('/')}/?tab=clip&clip={clip_id}"


def live_link(page_url: str) -> str:
    return f"{page_url.rstrip('/')}/?tab=live"
