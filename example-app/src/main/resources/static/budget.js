/** Draws one budget. A remainder of null is not known, as while Redis is away. */
export function budget(name, note, size, remaining) {
  const element = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };
  const figure = remaining == null ? "not known" : `${remaining.toLocaleString("en")} of ${size.toLocaleString("en")} left`;
  const meter = element("meter", { max: size, low: size / 10, high: size / 3, optimum: size, value: remaining ?? 0, ariaLabel: name });
  const caption = element("div", {}, element("b", {}, name), element("small", {}, note), element("output", {}, figure));
  return element("div", { className: "budget", id: `budget-${name}` }, caption, meter);
}
