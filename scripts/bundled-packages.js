import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The packages whose files went into the bundles, each with its folder and its package.json. */
export function bundledPackages(metafiles) {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const packages = [...folders].map((folder) => ({ ...readManifest(folder), folder }));
  return [...new Map(packages.map((each) => [purlOf(each), each])).values()].sort((a, b) =>
    purlOf(a) < purlOf(b) ? -1 : 1,
  );
}

export function licenceTexts(packages) {
  const notices = packages.map(({ folder, name, version, license }) => {
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'));
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return notices.join(`\n${'-'.repeat(80)}\n\n`);
}

/** A CycloneDX 1.5 bill of materials. It has no timestamp, so that one commit always builds the same file. */
export function cycloneDx(packages) {
  const tideway = componentOf(readManifest('.'), 'application');
  const components = packages.map((each) => componentOf(each, 'library'));
  const dependencies = [{ ref: tideway.purl, dependsOn: components.map(({ purl }) => purl) }];
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: tideway },
    components,
    dependencies,
  };
}

function componentOf({ name, version, license }, type) {
  const purl = purlOf({ name, version });
  return { type, 'bom-ref': purl, name, version, purl, licenses: [{ expression: license }] };
}

function purlOf({ name, version }) {
  return `pkg:npm/${name.replace('@', '%40')}@${version}`;
}

function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}
