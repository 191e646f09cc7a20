// Mends Swagger UI's markup for screen readers as it is drawn. It has no settings for this.

const reference = document.getElementById("swagger-ui");
const missingAttributes = {
  "h3.opblock-tag, section.models > h4": { "aria-level": 2 },
  ".information-container": { role: "banner" },
  ".scheme-container": { role: "region", "aria-label": "Authorization" },
  "section.models": { "aria-label": "Schemas" },
};

new MutationObserver(() => {
  for (const [selector, attributes] of Object.entries(missingAttributes)) {
    for (const element of reference.querySelectorAll(selector)) {
      for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    }
  }
  // A link inside a button cannot be reached. The button puts the same address in the address bar.
  for (const link of reference.querySelectorAll(".opblock-summary-control a[href]")) link.removeAttribute("href");
}).observe(reference, { childList: true, subtree: true });
