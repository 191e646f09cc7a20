// Small behaviours that any page can ask for with a data attribute.

async function copy(button) {
  const input = button.previousElementSibling;
  const label = button.lastElementChild;
  input.select();
  // The clipboard API exists only on https and on loopback.
  if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
  else document.execCommand("copy");
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), 2000);
}

function expand(button) {
  const branch = button.parentElement.nextElementSibling;
  branch.hidden = !branch.hidden;
  button.setAttribute("aria-expanded", !branch.hidden);
}

// data-when="role=one" shows a field only while another field has that value.
function showDependentFields() {
  for (const input of document.querySelectorAll("[data-when]")) {
    const [name, value] = input.dataset.when.split("=");
    input.closest(".wb-field").hidden = input.form.elements[name].value !== value;
  }
}

function previewIcon(form) {
  const avatar = form?.querySelector("#icon-preview .wb-avatar");
  if (!avatar) return;
  const { monogram, color } = form.elements;
  avatar.textContent = monogram.value.trim() || monogram.placeholder;
  avatar.className = `wb-avatar wb-large wb-${color.value}`;
}

function closeDropdowns(except) {
  for (const dropdown of document.querySelectorAll(".wb-dropdown[open]")) {
    if (!dropdown.contains(except)) dropdown.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeDropdowns(target);
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-expands]")) expand(button);
});

document.addEventListener("keydown", ({ key }) => key === "Escape" && closeDropdowns(null));

document.addEventListener("input", ({ target }) => {
  showDependentFields();
  previewIcon(target.form);
  if (target.matches("[data-submits]")) target.form.submit();
});

const switcher = document.getElementById("switcher");
switcher?.addEventListener("toggle", () => switcher.open && switcher.querySelector("input").focus());

// Reloading the page that shows a new secret must not post the form again and make another.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

showDependentFields();
