// Appended to every HTMLQuestion. A sandboxed page has no storage, so its parent keeps the draft.
(() => {
  const query = new URLSearchParams(location.search);
  const controls = () => [...document.querySelectorAll("input[name], textarea[name], select[name]")]
    .filter(control => !["hidden", "password", "file", "submit", "button"].includes(control.type));
  const ticked = control => ["radio", "checkbox"].includes(control.type);

  // What Amazon's externalHIT script did for pages that include it.
  for (const field of document.getElementsByName("assignmentId")) {
    field.value = query.get("assignmentId") ?? "";
    if (field.form && !field.form.getAttribute("action") && query.has("turkSubmitTo")) {
      field.form.action = query.get("turkSubmitTo") + "mturk/externalSubmit";
    }
  }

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
