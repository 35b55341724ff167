// Appended to every HTMLQuestion. A sandboxed page has no storage, so its parent keeps the draft.
(() => {
  const query = new URLSearchParams(location.search);
  const controls = () => [...document.querySelectorAll("input[name], textarea[name], select[name]")]
    .filter(control => !["hidden", "password", "file", "submit", "button"].includes(control.type));
  const ticked = control => ["radio", "checkbox"].includes(control.type);
  // By attribute, since a field named "action" or "method" hides the form's property.
  const aimedAtMarket = form => form.getAttribute("action")?.endsWith("/mturk/externalSubmit");

  for (const field of document.getElementsByName("assignmentId")) {
    field.value = query.get("assignmentId") ?? "";
  }
  for (const form of document.forms) {
    const answers = document.forms.length === 1 || form.querySelector("[name=assignmentId]");
    if (answers && !form.getAttribute("action") && query.has("turkSubmitTo")) {
      form.setAttribute("action", query.get("turkSubmitTo") + "mturk/externalSubmit");
    }
    if (aimedAtMarket(form)) form.setAttribute("method", "post");
  }

  // A second click would replace the receipt with the refusal of a second submission.
  let sentAt = -Infinity;
  addEventListener("submit", event => {
    if (event.defaultPrevented || !aimedAtMarket(event.target)) return;
    if (event.timeStamp - sentAt < 10000) return event.preventDefault();
    sentAt = event.timeStamp;
    parent.postMessage({sending: true}, "*");
  });

  addEventListener("input", () => parent.postMessage({
    draft: controls().map(control => ticked(control) ? control.checked : control.value),
  }, "*"));
  addEventListener("message", ({source, data}) => {
    if (source !== parent || data.restore?.length !== controls().length) return;
    controls().forEach((control, index) => {
      const value = data.restore[index];
      if (ticked(control)) control.checked ||= value; else control.value = value;
    });
  });
  parent.postMessage({ready: true}, "*");
})();
