import { dump } from 'js-yaml';

/** Krew takes the program out of the npm tarball. It is a script, so one archive serves every processor. */
export function krewManifest({ version, description }, repository, tarball, sha256) {
  const homepage = `https://github.com/${repository}`;
  const platform = {
    selector: { matchExpressions: [{ key: 'os', operator: 'In', values: ['darwin', 'linux'] }] },
    uri: `${homepage}/releases/download/v${version}/${tarball}`,
    sha256,
    files: ['dist/tideway.cjs', 'dist/THIRD-PARTY-LICENCES.txt', 'LICENSE'].map((path) => ({
      from: `package/${path}`,
      to: '.',
    })),
    bin: 'tideway.cjs',
  };
  const spec = {
    version: `v${version}`,
    homepage,
    shortDescription: 'Check and run deployments in a safe order',
    description,
    caveats: 'This plugin needs Node.js 20 or later on the PATH.',
    platforms: [platform],
  };
  const metadata = { name: 'tideway' };
  return dump({ apiVersion: 'krew.googlecontainertools.github.com/v1alpha2', kind: 'Plugin', metadata, spec });
}
