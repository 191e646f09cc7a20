// Follows the theme that was chosen in the admin, where Unfold keeps it.
{
  const chosen = JSON.parse(localStorage.getItem("adminTheme")) ?? "auto";
  const dark = chosen === "auto" ? matchMedia("(prefers-color-scheme: dark)").matches : chosen === "dark";
  document.documentElement.classList.toggle("dark", dark);
}
