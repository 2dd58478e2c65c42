// Keeps the page current for as long as it says that it is live.
async function refresh() {
  const reply = await fetch(location.origin + location.pathname + location.search).catch(() => null);
  if (reply?.ok) {
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
    const shown = document.querySelector("main");
    const isAtEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 40;
    if (fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
    if (isAtEnd) scrollTo(0, document.body.scrollHeight);
  }
  if (document.querySelector("main").dataset.live === "true") setTimeout(refresh, 1000);
}
setTimeout(refresh, 1000);
