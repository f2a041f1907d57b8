import { place, scopesOf } from '../src/kube/placement.ts';
import { parseConfig } from '../src/load/config/config.ts';
import { LoadMessages } from '../src/load/result/result.ts';
import { parseManifests } from '../src/load/yaml/manifests.ts';
import { throwIfAny } from '../src/model/problem.ts';

function strictly<T>(read: (remarks: LoadMessages) => T): T {
  const remarks = new LoadMessages();
  const result = read(remarks);
  throwIfAny(remarks.problems);
  return result;
}

export function manifestsOf(yaml: string) {
  return strictly((remarks) => parseManifests(yaml, 'test.yaml', remarks));
}

export function objectsOf(yaml: string, namespace = 'default') {
  const manifests = manifestsOf(yaml);
  const scopes = scopesOf(manifests);
  return manifests.map((manifest) => place(manifest, { namespace }, scopes));
}

export function configOf(yaml: string) {
  return strictly((remarks) => parseConfig(yaml, 'tideway.yaml', remarks));
}
