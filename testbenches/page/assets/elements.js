// Elements and numbers. Text enters the page only as text nodes, so a user's names cannot become markup.

const ROWS_AT_A_TIME = 100;

/** `name` is a tag with optional classes, as in `p.note`. Children are nodes, text, lists or nothing. */
function element(name, ...children) {
  const [tag, ...classes] = name.split('.');
  const node = document.createElement(tag);
  if (classes.length > 0) node.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

function button(text, action) {
  return Object.assign(element('button', text), {onclick: action});
}

/** Calls `choose` with the index of the label that the reader picks. */
function selector(name, labels, chosen, choose) {
  const select = element(
    'select',
    labels.map((label) => element('option', label)),
  );
  select.ariaLabel = name;
  select.selectedIndex = chosen;
  select.onchange = () => choose(select.selectedIndex);
  return select;
}

function labelledSelector(name, ...rest) {
  return element('label', name + ' ', selector(name, ...rest));
}

/** A table with a row for each item, which grows on request. A heading or cell is text or an element. */
function table(classes, headings, items, cellsOf, rowsAtATime = ROWS_AT_A_TIME) {
  const wrapped = (tag) => (cell) => (cell instanceof HTMLTableCellElement ? cell : element(tag, cell));
  const body = element('tbody');
  const more = button('', grow);
  function grow() {
    for (const item of items.slice(body.rows.length, body.rows.length + rowsAtATime)) {
      body.append(element('tr', cellsOf(item).map(wrapped('td'))));
    }
    more.textContent = `Show more (${count(body.rows.length)} of ${count(items.length)} shown)`;
    if (body.rows.length === items.length) more.remove();
  }
  const head = element('thead', element('tr', headings.map(wrapped('th'))));
  const whole = element('div.scroll', element('table' + classes, head, body), more);
  grow();
  return whole;
}

function heading(kind, title, lead, status) {
  return element(
    'header',
    element('div', element('div.kind', kind), element('h1', title), element('p.lead', lead)),
    element('span.verdict.' + status, status),
  );
}

function tile(label, value, remark, bad = false) {
  return element(bad ? 'div.tile.bad' : 'div.tile', label, element('b', value), remark);
}

const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const FOUR_DIGITS = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 4});

function count(value, noun) {
  return WHOLE.format(value) + (noun ? ` ${noun}${value === 1 ? '' : 's'}` : '');
}

function rounded(value) {
  return value === null ? '–' : (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

function distinct(values) {
  return [...new Set(values)];
}

/** A Map from each key to the items that have it, in order of first appearance. */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
