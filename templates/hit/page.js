(() => {
  const form = document.querySelector("form"), query = new URLSearchParams(location.search);
  const submit = form.querySelector("[type=submit]"), groups = [...form.querySelectorAll("fieldset")];
  const assignment = query.get("assignmentId"), host = query.get("turkSubmitTo");
  if (assignment) form.elements.assignmentId.value = assignment;
  if (host) form.action = host.replace(/\/$/, "") + "/mturk/externalSubmit";
  if (assignment === "ASSIGNMENT_ID_NOT_AVAILABLE") {
    for (const control of form.elements) control.disabled = true;
    form.before("This is a preview. Accept the HIT to answer it.");
    document.querySelector(".keys")?.remove();
    return;
  }
  const visit = group => {
    (group ? group.querySelector(":checked") || group.querySelector("input") : submit).focus();
    group?.closest("section")?.scrollIntoView({block: "nearest"});
  };
  const unanswered = () => groups.find(group => !group.querySelector(":checked"));
  let typed = "", timer;
  addEventListener("keydown", event => {
    if (!/^[0-9]$/.test(event.key) || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.target.matches("textarea, input:not([type=radio])")) return;
    const group = event.target.closest("fieldset") || unanswered();
    const radios = group?.querySelectorAll("[type=radio]") ?? [];
    const radio = radios[typed + event.key - 1];
    if (!radio) return;
    event.preventDefault();
    clearTimeout(timer);
    typed += event.key;
    radio.click();
    radio.focus();
    const next = () => { typed = ""; visit(groups[groups.indexOf(group) + 1] || unanswered()); };
    // Among many classes, a 1 may be the start of 12.
    if (typed * 10 > radios.length) next(); else timer = setTimeout(next, 700);
  });
})();
