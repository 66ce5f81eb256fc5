// The article of a folder's coverage: its shares, its holes, and what is excluded and why.

const HOLES_AT_A_TIME = 25;
const COVERAGE_TITLES = {
    handler_paths: 'Handler paths',
    protocol_events: 'Protocol events',
    rtl_lines: 'RTL lines',
    rtl_toggles: 'RTL toggles',
};

/** Rounded down, so that only a lack of holes gives 100%. */
function coveredShare({hit, holes}) {
    return `${(holes === 0 ? 100 : Math.floor((1000 * hit) / (hit + holes)) / 10).toFixed(1)}%`;
}

function siteTable(sites, withReasons) {
    const cellsOf = (site) =>
        [element('td.text', site.file ? `${site.file}:${site.line}` : site.block),
         element('td.text', site.name, site.bits && ` [${site.bits}]`),
         element('td.text', site.text && element('code', site.text)),
         ...(withReasons ? [element('td.text', site.reason)] : []),
    ];
    const headings = ['Where', 'What', 'Source', ...(withReasons ? ['Reason'] : [])];
    return table('.wide', headings, sites, cellsOf, HOLES_AT_A_TIME);
}

function coverageOfKind(coverage, kind) {
    const [holes, excluded] = [coverage.holes, coverage.excluded].map(
        (sites) => sites.filter((site) => site.kind === kind),
    );
    return [
        element('h2', COVERAGE_TITLES[kind]),
        table(
            '',
            ['Block', ...['hit', 'holes', 'excluded', 'share'].map((title) => element('th.number', title))],
            Object.entries(coverage.blocks[kind]),
            ([block, counts]) =>
                [element('td.text', block),
                 ...[counts.hit, counts.holes, counts.excluded].map(
                     (number) => element('td.number', count(number))),
                 element('td.number', coveredShare(counts)),
    ],
            ),
        holes.length > 0 &&
            [element('h3', `Holes at ${count(holes.length, 'site')}`), siteTable(holes, false)],
        excluded.length > 0 &&
            element(
                'details', element('summary', `Excluded: ${count(excluded.length, 'site')}`),
                siteTable(excluded, true)),
    ];
}

function showCoverage(parent, {name, coverage, status}) {
    const totals = Object.entries(coverage.totals);
    parent.append(
        element(
            'article',
            heading('Coverage', name, 'A share leaves out the points that are excluded', status),
            coverage.missed_goals.map((text) => element('p.notice.bad', text)),
            coverage.warnings.map((text) => element('p.notice', text)),
            element(
                'div.tiles',
                totals.map(
                    ([kind, counts]) => tile(
                        COVERAGE_TITLES[kind],
                        coveredShare(counts),
                        count(counts.holes, 'hole') +
                            ('goal' in counts ? `; the goal is ${rounded(100 * counts.goal)}%` : ''),
                        counts.share < counts.goal,
                        ),
                    ),
                ),
            totals.map(([kind]) => coverageOfKind(coverage, kind)),
            ),
    );
}
