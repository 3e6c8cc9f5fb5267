// The lines of text at the bottom of the page. Each shows one message, or nothing.

const notices = document.createElement("div");
notices.id = "course-notices";
notices.innerHTML = `
  <div id="course-problem" role="alert"></div>
  <div id="course-saving" role="status"></div>
  <div id="course-notice" role="status"></div>`;
document.addEventListener("DOMContentLoaded", () => document.body.append(notices));

function say(line, text) {
  const node = notices.querySelector(`#course-${line}`);
  if (node.textContent !== text) node.textContent = text;
}

function isSaying(line) {
  return notices.querySelector(`#course-${line}`).textContent !== "";
}
