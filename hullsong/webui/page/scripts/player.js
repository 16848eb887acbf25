// Every player has the speed last chosen. The server makes it, because browsers mute fast playback.
function restoreSpeed(part) {
  const speed = recall(sessionStorage, "speed", "1");
  for (const player of part.querySelectorAll(".player")) {
    const audio = player.querySelector("audio");
    const address = new URL(audio.getAttribute("src"), location);
    player.querySelector("select").value = speed;
    if ((address.searchParams.get("speed") ?? "1") === speed) continue;
    address.searchParams.set("speed", speed);
    audio.src = address;
  }
}

// Playing is refused if the page moves on before the sound has loaded.
const play = (audio) => audio.play().catch(() => {});

element.addEventListener("change", ({ target }) => {
  if (!target.matches(".player select")) return;
  keep(sessionStorage, "speed", target.value);
  restoreSpeed(page);
  play(target.closest(".player").querySelector("audio"));
});

element.addEventListener("click", ({ target }) => {
  const audio = target.closest("[data-plays]") && page.querySelector("audio");
  if (audio) audio.paused ? play(audio) : audio.pause();
});

element.addEventListener("play", ({ target }) => {
  for (const audio of page.querySelectorAll("audio")) if (audio !== target) audio.pause();
}, true);

element.addEventListener("error", ({ target }) => {
  if (!target.matches("audio")) return;
  announce("That cannot be played: the recording has been moved, changed or deleted, or the server is not answering.", "warning");
}, true);

// A player's own controls would keep the keys from the page.
for (const type of ["play", "pause", "seeked", "volumechange"]) {
  element.addEventListener(type, ({ target }) => page.querySelector("[data-key]") && target.matches(":hover") && target.blur(), true);
}
