// The site's side of the frame. The frame is untrusted: it may only keep its own draft,
// submit its own form, and say that it has finished.
const frame = document.querySelector("iframe[data-draft]");
const next = document.querySelector("form#next");

function stored(key, value) {
  try {
    if (value === undefined) return localStorage.getItem(key);
    if (value === null) localStorage.removeItem(key); else localStorage.setItem(key, value);
  } catch {
    return null;  // storage is switched off or full; the work itself does not need it
  }
}

// Asks for this page until it is worth showing again. The market may be stopped meanwhile.
async function watch(worthShowing, wait = 1000) {
  await new Promise(resolve => setTimeout(resolve, wait));
  const reply = await fetch(location.pathname, {redirect: "manual"}).catch(() => null);
  const leadsOn = reply?.type === "opaqueredirect";  // perhaps to a panel's site
  if (leadsOn || (reply && await worthShowing(reply))) location.replace(location.pathname);
  else watch(worthShowing, Math.min(wait * 1.2, 15000));
}

if (frame) {
  let awaitingReply = false;
  const draft = "draft:" + frame.dataset.draft;
  const moveOn = () => {
    stored(draft, null);
    if (!next) location.reload();
    else if (stored("skip-preview")) next.submit();
    else location.replace(next.dataset.preview);
  };
  const greet = () => {
    frame.contentWindow.postMessage({restore: JSON.parse(stored(draft)) ?? []}, "*");
    // So that the keys work at once. Focus given before the frame's page loaded is lost.
    frame.blur();
    frame.contentWindow.focus();
  };
  addEventListener("message", async ({source, data}) => {
    if (source !== frame.contentWindow) return;
    if (data.sending || data.replied) awaitingReply = Boolean(data.sending);
    if (data.ready) greet();
    if (data.draft) stored(draft, JSON.stringify(data.draft));
    if (data.finished) moveOn();
    if (data.relay) {
      const host = new URL(frame.src).searchParams.get("turkSubmitTo");
      const body = new URLSearchParams(data.relay);
      const reply = await fetch(host + "mturk/externalSubmit", {method: "POST", body});
      if (reply.ok) moveOn(); else frame.srcdoc = await reply.text();
    }
  });
  // When a form does not arrive, the frame holds only the browser's own error page.
  frame.addEventListener("load", () => awaitingReply && setTimeout(() => {
    if (!awaitingReply) return;
    document.querySelector("#unsent").hidden = false;
    watch(reply => reply.status < 500);
  }, 1500));
  greet();  // the frame may have been ready before this script ran
  document.querySelector("form#return")?.addEventListener("submit", () => stored(draft, null));
}

for (const signal of document.querySelectorAll("[data-signal]")) {
  parent.postMessage({replied: true, ...JSON.parse(signal.dataset.signal)}, "*");
}

for (const box of document.querySelectorAll("#skip-preview")) {
  box.parentElement.hidden = false;
  box.checked = Boolean(stored(box.id));
  box.addEventListener("change", () => stored(box.id, box.checked ? "yes" : null));
}

for (const timer of document.querySelectorAll("[data-seconds-left]")) {
  const deadline = Date.now() + timer.dataset.secondsLeft * 1000;
  setInterval(() => {
    const minutes = Math.ceil((deadline - Date.now()) / 60000);
    if (minutes <= 120) timer.textContent = minutes > 0 ? `${minutes} min left` : "Time is up";
    timer.classList.toggle("urgent", minutes <= 2);
  }, 5000);
}

// Between two rounds of a campaign there is no work for a moment.
if (document.querySelector("[data-waiting]")) {
  watch(async reply => reply.ok && !(await reply.text()).includes("data-waiting"));
}
