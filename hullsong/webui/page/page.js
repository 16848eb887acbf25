// A speed is asked of the server, because browsers mute fast playback.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".player select")) return;
  const audio = target.closest(".player").querySelector("audio");
  const address = new URL(audio.src);
  address.searchParams.set("speed", target.value);
  audio.src = address;
  audio.play();
  target.blur();
});

// One sound at a time.
document.addEventListener("play", ({ target }) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}, true);

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-event=select], [data-event=like], .paging button")) window.scrollTo(0, 0);
});

document.addEventListener("keydown", (press) => {
  const card = document.querySelector("#review .verdicts");
  const isTyping = press.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (!card?.offsetParent || isTyping || press.repeat || press.ctrlKey || press.metaKey || press.altKey) return;
  const key = press.key.toLowerCase();
  const audio = document.querySelector("#review audio");
  if (key === "p" && audio) audio.paused ? audio.play() : audio.pause();
  document.querySelector(`#review [data-key="${CSS.escape(key)}"]`)?.click();
});

// A browser shows no answer until it has sent everything, so the server's refusal would come late.
function refuseLargeUpload(event) {
  const files = [...(event.dataTransfer?.files ?? event.target.files ?? [])];
  // Each file's headers count too.
  if (files.reduce((bytes, file) => bytes + file.size + 1024, 0) <= uploadLimit.bytes) return;
  event.preventDefault();
  event.stopPropagation();
  if (event.type === "change") event.target.value = "";
  alert(uploadLimit.refusal);
}
for (const type of ["change", "drop"]) document.addEventListener(type, refuseLargeUpload, true);
