// What a form's fields offer as the owner types: names that exist, and memories to choose.
(() => {
  const PAUSE_MILLISECONDS = 250;

  // Returns a URL that also has the wing, world and persona that the form names.
  function within(form, address, more) {
    const url = new URL(address, location);
    for (const name of ["wing", "world", "persona"]) {
      if (form.elements[name]?.value) url.searchParams.set(name, form.elements[name].value);
    }
    Object.entries(more).forEach(([name, value]) => url.searchParams.set(name, value));
    return url;
  }

  async function offerNames(input, typed) {
    const reply = await fetch(within(input.form, input.dataset.offers, { typed }));
    const { names, has_more } = await reply.json();
    if (!input.list) {
      input.after(Object.assign(document.createElement("datalist"), { id: `${input.id}-offers` }));
      input.setAttribute("list", `${input.id}-offers`);
    }
    input.list.replaceChildren(...names.map((name) => new Option(name)));
    if (has_more) input.dataset.hasMore = "";
  }

  async function offerMemories(input) {
    const picker = input.closest(".picker");
    const query = input.value;
    const reply = await fetch(within(input.form, picker.dataset.search, { query }));
    const rows = await reply.text();
    if (query !== input.value) return;
    const offered = picker.querySelector(".offered");
    const picked = [...picker.querySelectorAll(".picked input")].map((box) => box.value);
    offered.innerHTML = rows; // rendered, and so escaped, by the server
    for (const box of offered.querySelectorAll("input")) {
      if (picked.includes(box.value)) box.closest(".pick").remove();
    }
  }

  let pause;
  for (const type of ["focusin", "input"]) {
    document.addEventListener(type, ({ target }) => {
      if (target.matches(".picker [type=search]")) {
        clearTimeout(pause);
        pause = setTimeout(offerMemories, PAUSE_MILLISECONDS, target);
      } else if (target.matches("[data-offers]")) {
        if (type === "focusin") offerNames(target, "");
        else if ("hasMore" in target.dataset) offerNames(target, target.value);
      }
    });
  }

  // A ticked memory joins the chosen ones, so that the next search does not replace it.
  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".pick input:checked")) return;
    const picked = target.closest(".picker").querySelector(".picked");
    const row = target.closest(".pick");
    if ("single" in target.dataset) picked.replaceChildren(row);
    else if (!picked.contains(row)) picked.append(row);
    target.focus();
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-move-up]")) return;
    const row = target.closest(".pick");
    row.previousElementSibling?.before(row);
    target.focus();
  });

  // Enter in the search box must not send the form.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches(".picker [type=search]")) event.preventDefault();
  });
})();
