const DATA = JSON.parse(document.getElementById('data').textContent);

{
  const main = document.querySelector('main');
  document.title = `${DATA.folders[0].name}: stormsim report`;
  const alike = (folder) => JSON.stringify([folder.kind, folder.keys?.map((key) => key.name).sort()]);
  for (const folders of groupBy(DATA.folders, alike).values()) {
    if (folders[0].kind === 'regression') {
      folders.forEach((folder) => showRegression(main, folder));
    } else {
      showStudy(main, new Study(folders));
    }
  }
  const versions = distinct(DATA.folders.map((folder) => folder.stormsim_version));
  main.append(
    element(
      'footer',
      `Simulated by stormsim ${versions.join(' and ')}. Charts by Chart.js ${Chart.version}.`,
    ),
  );
}
