// The article of a regression: its verdict, its counts, and its failures by signature.

const FAILURES_AT_A_TIME = 5;

function failureGroup(group) {
  const cellsOf = (run) => [
    element('td.text', run.case),
    element('td.number', String(run.seed)),
    element(
      'td.text',
      run.message,
      run.command && element('code.command', run.command),
      run.folder && element('p.note', `Files are in ${run.folder}`, run.remark && `; ${run.remark}`),
    ),
  ];
  return element(
    'div.group',
    element('h3', group.signature),
    element(
      'p.note',
      `${count(group.count, 'run')}` +
        (group.runs.length < group.count ? `; the first ${count(group.runs.length)} are listed` : ''),
    ),
    table(
      '.wide',
      ['Case', element('th.number', 'Seed'), 'Failure, and the command that reproduces it'],
      group.runs,
      cellsOf,
      FAILURES_AT_A_TIME,
    ),
  );
}

function showRegression(parent, {name, result, groups}) {
  const {counts, shard} = result;
  const countCell = (status, number) =>
    element(status !== 'pass' && number > 0 ? 'td.number.bad' : 'td.number', count(number));
  parent.append(
    element(
      'article',
      heading(
        'Regression',
        name,
        `Suite ${result.suite}; ${count(result.cases.length, 'case')}, ${count(counts.runs, 'run')}`,
        shard && result.status === 'pass' ? 'partial' : result.status,
      ),
      shard &&
        element(
          'p.notice',
          `This is only shard ${shard.index} of ${shard.count}. Merge all shards for the verdict of the suite.`,
        ),
      result.problems.map((problem) => element('p.notice.bad', problem)),
      element(
        'div.tiles',
        STATUSES.map((status) =>
          tile(status, count(counts[status]), '', status !== 'pass' && counts[status] > 0),
        ),
      ),
      groups.length > 0 && [
        element('h2', `Failures: ${count(groups.length, 'signature')}`),
        groups.map(failureGroup),
      ],
      element('h2', 'Cases'),
      table(
        '.wide',
        ['Case', 'Kind', ...['runs', ...STATUSES].map((title) => element('th.number', title))],
        result.cases,
        (each) => [
          element('td.text', each.name),
          each.kind,
          element('td.number', count(each.counts.runs)),
          ...STATUSES.map((status) => countCell(status, each.counts[status])),
        ],
      ),
    ),
  );
}
