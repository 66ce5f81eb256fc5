const DATA = JSON.parse(document.getElementById('data').textContent);

{
    const main = document.querySelector('main');
    document.title = `${DATA.folders[0].name}: stormsim report`;
    const alike = (folder) => JSON.stringify([folder.kind, folder.keys?.map((key) => key.name).sort()]);
    for (const folders of groupBy(DATA.folders, alike).values()) {
        if (folders[0].kind === 'regression') {
            folders.forEach((folder) => showRegression(main, folder));
        } else if (folders[0].kind !== 'coverage') {
            showStudy(main, new Study(folders));
        }
        folders.filter((folder) => folder.coverage).forEach((folder) => showCoverage(main, folder));
    }
    const versions = distinct(DATA.folders.map((folder) => folder.stormsim_version));
    main.append(
        element(
            'footer',
            `Simulated by stormsim ${versions.join(' and ')}. Charts by Chart.js ${Chart.version}.`,
            ),
    );
}
