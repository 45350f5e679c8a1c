// Views describe the page with h(), and patch() makes the document match. Elements are
// kept between redraws, and with them focus, selection and scrolling. A string only ever
// becomes a text node or an attribute's value, never markup.

const SVG = 'http://www.w3.org/2000/svg';
const PROPERTIES = ['value', 'checked', 'defaultValue', 'defaultChecked'];
const described = new WeakMap();

/** `key` tells siblings apart, `on…` are handlers, and other props are attributes. */
export function h(tag, props, ...children) {
  return { tag, props: props ?? {}, children: children.flat(Infinity) };
}

/** A child such as false or null keeps its position but renders nothing. */
export function patch(parent, children) {
  const existing = new Map([...parent.childNodes].map((node) => [described.get(node).identity, node]));
  const nodes = [];
  let position = 0;
  for (const child of children) {
    const place = child?.props?.key === undefined ? `#${position++}` : `=${child.props.key}`;
    if (!child) continue;
    const identity = `${child.tag ?? 'text'}${place}`;
    const node = existing.get(identity) ?? create(child);
    existing.delete(identity);
    update(node, child);
    described.set(node, { identity, props: child.props });
    nodes.push(node);
  }
  for (const node of existing.values()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create({ tag }) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || tag === 'path' ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child) {
  if (!child.tag) {
    if (node.data !== child) node.data = child;
    return;
  }
  patch(node, child.children);
  const before = described.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (PROPERTIES.includes(name)) {
      if (node[name] !== value) node[name] = value;
    } else if (name.startsWith('on')) {
      node[name] = value ?? null;
    } else if (name !== 'key' && value !== before[name]) {
      if (value == null || value === false) node.removeAttribute(name);
      else node.setAttribute(name, value === true ? '' : value);
    }
  }
}
