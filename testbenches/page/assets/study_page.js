// The article of a study: what was run, its figures, and its tables.

const HEADLINES = ['goodput_gbps', 'message_rate_mpps', 'latency_ns.p50', 'latency_ns.p99'];
const MOST_SETTINGS = 12;
const MOST_DRAWN_SERIES = 64;
const MOST_NAMED_RUNS = 4;

/** What all folders set to other than its default. */
function sharedSettings({folders, varied}) {
  const settings = Object.entries(folders[0].parameters)
      .filter(([key, value]) => (key in DATA.defaults || key.startsWith('nodes.')) && DATA.defaults[key] !== value &&
          !varied.includes(key) && folders.every((folder) => folder.parameters[key] === value))
      .map(([key, value]) => `${key} = ${value}`);
  return settings.slice(0, MOST_SETTINGS).join(', ') + (settings.length > MOST_SETTINGS ? ` and ${settings.length - MOST_SETTINGS} more` : '');
}

function studyHeading(study) {
  const {folders, runs} = study;
  const names = folders.map((folder) => folder.name);
  const counts = tally(runs);
  const worst = counts.map(([status]) => status).filter((status) => status !== 'missing').at(-1) ?? 'pass';
  const unfinished = folders.filter((folder) => !folder.finished);
  const outcome = counts.map(([status, number]) => `${count(number)} ${status}`).join(', ');
  const lead = study.isSweep ?
      `${count(study.points.length, 'point')} over ${study.varied.join(', ') || 'seeds'}; ${count(runs.length, 'run')}: ${outcome}` :
      folders.length > 1 && `${count(runs.length, 'run')}: ${outcome}`;
  const failed = runs.filter((run) => run.status !== 'pass' && run.status !== 'missing').length;
  return [
    heading((study.isSweep ? 'Sweep' : 'Run') + (folders.length > 1 ? 's compared' : ''),
        names.length > MOST_NAMED_RUNS ? `${names[0]} and ${names.length - 1} others` : names.join(' · '),
        [lead, element('span.setting', sharedSettings(study))], unfinished.length > 0 && worst === 'pass' ? 'unfinished' : worst),
    unfinished.map((folder) => element('p.notice', `The sweep in ${folder.name} is unfinished: ` +
        `${count(folder.runs.filter((run) => run.status === 'missing').length)} of its ${count(folder.runs.length, 'run')} ` +
        'have no result. The same sweep command completes it.')),
    failed > 0 && element('p.notice.bad', `${count(failed, 'run')} did not pass, and no figure counts ${failed > 1 ? 'them' : 'it'}. See Failures.`),
    runs.some((run) => run.warnings.length > 0) && element('p.notice',
        `${count(runs.filter((run) => run.warnings.length > 0).length, 'run')} gave warnings. See Warnings.`),
  ];
}

function headlineTiles(point) {
  const range = (spread) => (spread?.max > spread?.min ? `; seeds from ${rounded(spread.min)} to ${rounded(spread.max)}` : '');
  return element('div.tiles',
      HEADLINES.map((column) => tile(describe(column).title, rounded(point.mean(column)), describe(column).unit + range(point.spread(column)))),
      tile('Bottleneck', point.bottlenecks.join(' or ') || '–', point.bottlenecks.length === 1 && point.passed.length === 1 &&
          point.bottlenecks[0] !== 'workload' && `node ${rounded(point.mean('bottleneck_node'))}, at ${rounded(point.mean('bottleneck_load'))}%`));
}

function showFigures(parent, study, choices) {
  clear(parent);
  const {axis, pins} = choices;
  const redrawAfter = (change) => (at) => {
    change(at);
    showFigures(parent, study, choices);
  };
  const all = study.series(axis, pins);
  const view = {
    study, key: study.keys[axis], series: all.slice(0, MOST_DRAWN_SERIES), fixed: study.nameOf(pins),
    legendTitle: study.keys.filter((_, at) => at !== axis && pins[at] === null).map((key) => key.name).join(', '),
  };
  if (study.points.length > 1) {
    parent.append(element('div', element('h2', 'Performance'),
        study.keys.length > 1 && element('div.controls',
            labelledSelector('Against', study.keys.map((key) => key.name), axis,
                redrawAfter((at) => Object.assign(choices, {axis: at, pins: study.defaultPins(at)}))),
            study.keys.map((key, which) => which !== axis && labelledSelector(key.name, ['all', ...key.labels],
                key.labels.indexOf(pins[which]) + 1, redrawAfter((at) => { pins[which] = key.labels[at - 1] ?? null; })))),
        all.length > view.series.length && element('p.notice',
            `The figures show the first ${view.series.length} of ${count(all.length)} series; the table of points has all.`)));
    showCurves(parent, view, choices);
    parent.append(element('div', element('h2', 'Bottleneck'), bottleneckMap(view)));
  }
  if (all.length === 0) return;

  const details = element('div');
  const showSeries = (at) => {
    clear(details);
    // Without the values that only another sweep has.
    const series = {...all[at], points: all[at].points.filter(Boolean)};
    const own = {study, key: {name: view.key.name, labels: series.points.map((point) => point.labels[axis])}};
    showUtilisation(details, own, series);
    details.append(element('h2', 'Latency'));
    showLatency(details, own, series);
  };
  parent.append(element('div', element('h2', 'Utilisation'), all[0].name && element('div.controls',
      labelledSelector('Utilisation and latency at', all.map((series) => series.name), 0, showSeries)), details));
  showSeries(0);
}

/** A table of the sentences that `sentencesOf` gives. Those that differ only in numbers share a row. */
function remarks(title, study, sentencesOf) {
  const all = study.runs.flatMap((run) => sentencesOf(run).map((text) => ({run, text})));
  const groups = [...groupBy(all, ({text}) => text.replace(/\d[\d.,]*/g, '')).values()];
  const nameOf = ({run}) => study.nameOf(run.labels) + (study.hasSeeds ? `, seed ${run.seed}` : '');
  const where = (group) => {
    const list = table('', [], group, (each) => [nameOf(each), each.text !== group[0].text && each.text]);
    return group.length === 1 ? nameOf(group[0]) : element('details', element('summary', `${nameOf(group[0])} and ${count(group.length - 1)} more`), list);
  };
  return groups.length > 0 && [element('h2', title),
    table('.wide', ['What', 'Where'], groups, (group) => [element('td.text', group[0].text), element('td.text', where(group))])];
}

function pointTable(study) {
  const headings = [...study.keys.map((key) => key.name), 'Status',
                    ...HEADLINES.map((column) => element('th.number', describe(column).title, element('br'), describe(column).unit)), 'Bottleneck'];
  return table('.wide', headings, study.points, (point) => [
    ...point.labels.map((label) => element('td.text', label)),
    point.trouble ? element('td.bad', point.trouble) : point.warned ? 'pass, warned' : 'pass',
    ...HEADLINES.map((column) => element('td.number', rounded(point.mean(column)))),
    point.bottlenecks.join(' or ') || '–',
  ]);
}

function parameterTables(study) {
  const {folders, varied} = study;
  const keys = distinct(folders.flatMap((folder) => Object.keys(folder.parameters))).filter((key) => !varied.includes(key));
  const valuesOf = (key) => folders.map((folder) => folder.parameters[key] ?? '–');
  const common = keys.filter((key) => distinct(valuesOf(key)).length === 1);
  // Another release has other parameters, which would bury the differences that someone chose.
  const unknown = keys.filter((key) => !/^(nodes\.|SHA-256)/.test(key) && valuesOf(key).includes('–') && distinct(valuesOf(key)).length === 2);
  const differing = keys.filter((key) => !common.includes(key) && !unknown.includes(key));
  const sideBySide = (rows) => table('', ['Parameter', ...folders.map((folder) => folder.name)], rows, (key) => [key, ...valuesOf(key)]);
  return {
    differing: folders.length > 1 && [element('h2', 'Parameters that differ'), differing.length === 0 ? element('p', 'None.') : sideBySide(differing),
      unknown.length > 0 && element('details', element('summary', `${count(unknown.length)} more that some folders do not record`), sideBySide(unknown))],
    common: common.length > 0 && [element('h2', 'Parameters'), element('details', element('summary', study.points.length > 1 ? `${count(common.length)} that every point shares` : `All ${count(common.length)}`),
        table('', ['Parameter', 'Value'], common, (key) => [key, valuesOf(key)[0]], common.length))],
  };
}

function showStudy(parent, study) {
  const figures = element('div');
  const parameters = parameterTables(study);
  const points = study.points.length > 1 && [element('h2', study.isSweep ? 'Points' : 'Results'), pointTable(study)];
  parent.append(element('article',
      studyHeading(study),
      study.points.length === 1 && headlineTiles(study.points[0]),
      parameters.differing,
      !study.isSweep && points,
      figures,
      remarks('Failures', study, (run) => (run.status === 'pass' ? [] :
          [run.status + (run.failures.length > 0 ? ': ' + run.failures[0] : '')])),
      remarks('Warnings', study, (run) => run.warnings),
      study.isSweep && points,
      parameters.common));
  const axis = study.likeliestAxis;
  if (study.runs.some((run) => run.status === 'pass')) showFigures(figures, study, {axis, pins: study.defaultPins(axis)});
}
