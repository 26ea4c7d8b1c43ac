// The slider borrows the pictures above it, so that the file holds each only once.
for (const stack of document.querySelectorAll(".stack")) {
  const picture = (role) => stack.closest("section").querySelector(role).cloneNode();
  stack.prepend(picture(".actual"), picture(".expected"));
  stack.addEventListener("input", ({ target }) => stack.style.setProperty("--split", `${target.value}%`));
}
