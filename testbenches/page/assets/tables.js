// The tables of a study.

const HEADLINES = ['goodput_gbps', 'message_rate_mpps', 'latency_ns.p50', 'latency_ns.p99'];

/** A table of the sentences that `sentencesOf` gives. Those that differ only in numbers share a row. */
function remarks(title, study, sentencesOf) {
  const all = study.runs.flatMap((run) => sentencesOf(run).map((text) => ({run, text})));
  const groups = [...groupBy(all, ({text}) => text.replace(/\d[\d.,]*/g, '')).values()];
  const nameOf = ({run}) => study.nameOf(run.labels) + (study.hasSeeds ? `, seed ${run.seed}` : '');
  const where = (group) => {
    const list = table('', [], group, (each) => [nameOf(each), each.text !== group[0].text && each.text]);
    return group.length === 1
      ? nameOf(group[0])
      : element(
          'details',
          element('summary', `${nameOf(group[0])} and ${count(group.length - 1)} more`),
          list,
        );
  };
  return (
    groups.length > 0 && [
      element('h2', title),
      table('.wide', ['What', 'Where'], groups, (group) => [
        element('td.text', group[0].text),
        element('td.text', where(group)),
      ]),
    ]
  );
}

function pointTable(study) {
  const headings = [
    ...study.keys.map((key) => key.name),
    'Status',
    ...HEADLINES.map((column) =>
      element('th.number', describe(column).title, element('br'), describe(column).unit),
    ),
    'Bottleneck',
  ];
  return table('.wide', headings, study.points, (point) => [
    ...point.labels.map((label) => element('td.text', label)),
    point.trouble ? element('td.bad', point.trouble) : point.warned ? 'pass, warned' : 'pass',
    ...HEADLINES.map((column) => element('td.number', rounded(point.mean(column)))),
    point.bottlenecks.join(' or ') || '–',
  ]);
}

function parameterTables(study) {
  const {folders, varied} = study;
  const keys = distinct(folders.flatMap((folder) => Object.keys(folder.parameters))).filter(
    (key) => !varied.includes(key),
  );
  const valuesOf = (key) => folders.map((folder) => folder.parameters[key] ?? '–');
  const common = keys.filter((key) => distinct(valuesOf(key)).length === 1);
  // Another release has other parameters, which would bury the differences that someone chose.
  const unknown = keys.filter(
    (key) =>
      !/^(nodes\.|SHA-256)/.test(key) && valuesOf(key).includes('–') && distinct(valuesOf(key)).length === 2,
  );
  const differing = keys.filter((key) => !common.includes(key) && !unknown.includes(key));
  const sideBySide = (rows) =>
    table('', ['Parameter', ...folders.map((folder) => folder.name)], rows, (key) => [key, ...valuesOf(key)]);
  return {
    differing: folders.length > 1 && [
      element('h2', 'Parameters that differ'),
      differing.length === 0 ? element('p', 'None.') : sideBySide(differing),
      unknown.length > 0 &&
        element(
          'details',
          element('summary', `${count(unknown.length)} more that some folders do not record`),
          sideBySide(unknown),
        ),
    ],
    common: common.length > 0 && [
      element('h2', 'Parameters'),
      element(
        'details',
        element(
          'summary',
          study.points.length > 1
            ? `${count(common.length)} that every point shares`
            : `All ${count(common.length)}`,
        ),
        table('', ['Parameter', 'Value'], common, (key) => [key, valuesOf(key)[0]], common.length),
      ),
    ],
  };
}

/** Of a study with one point, which has no curves to show them. */
function numberTable(study) {
  const cellsOf = (column) => [
    column,
    element('td.number', rounded(study.points[0].mean(column))),
    describe(column).unit,
  ];
  const list = table(
    '',
    ['Key', element('th.number', 'Value'), 'Unit'],
    study.columns,
    cellsOf,
    study.columns.length,
  );
  return [
    element('h2', 'Numbers'),
    element('details', element('summary', `All ${count(study.columns.length)}`), list),
  ];
}
