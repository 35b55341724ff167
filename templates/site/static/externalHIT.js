// Stands in for Amazon's externalHIT_v1.js, which most HTMLQuestions load and call.
function turkGetParam(name, otherwise) {
  return new URLSearchParams(location.search).get(name) ?? otherwise;
}

// Pages read the field right after this call. frame.js, at the end of the page, aims the form.
function turkSetAssignmentID() {
  const field = document.getElementById("assignmentId");
  if (field) field.value = turkGetParam("assignmentId", "");
}
