// The actions on ticked rows are offered once something is ticked.
document.addEventListener("change", ({ target: { form, dataset, checked } }) => {
  if (!form?.matches(".bulk")) return;
  const boxes = [...form.elements].filter((each) => each.name === "_selected_action");
  if ("chooseAll" in dataset) boxes.forEach((box) => (box.checked = checked));
  const isChosen = boxes.some((box) => box.checked);
  form.classList.toggle("in-use", isChosen);
  form.querySelectorAll("button").forEach((button) => (button.disabled = !isChosen));
});

// A double click sends a form once.
const DOUBLE_CLICK_MILLISECONDS = 2000;
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  if (event.timeStamp - sentAt.get(event.target) < DOUBLE_CLICK_MILLISECONDS) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});

// The theme's own controls are plain elements, which a keyboard cannot reach.
document.addEventListener("DOMContentLoaded", () => {
  for (const control of document.querySelectorAll("[x-on\\:click]:is(span, a:not([href]), div.cursor-pointer)")) {
    control.tabIndex = 0;
    control.role = "button";
    control.addEventListener("keydown", (event) => {
      if (event.target === control && ["Enter", " "].includes(event.key)) {
        event.preventDefault();
        control.click();
      }
    });
  }
  document.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
});
