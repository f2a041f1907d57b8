import { join } from 'node:path';
import { isOwner } from '../../kube/gitops-types.ts';
import type { Reading } from '../context/load-context.ts';
import { kindOfPath, readText } from '../files/files.ts';
import { Remarks } from '../result/diagnostics.ts';
import { notAManifest } from '../yaml/manifests.ts';
import type { Entry } from './read-entry-points.ts';

/**
 * Keeps the entries that are meant to be deployed, and leaves a remark on each of the others.
 * `apart` says that entry points are kept apart, so that one which nothing uses can do no harm.
 */
export function siftEntries(entries: readonly Entry[], reading: Reading, remarks: Remarks, apart: boolean): Entry[] {
  // A folder of manifests must be right throughout. A repository also holds templates, patches and other tools' files.
  const isRepository =
    entries.some(({ kind, branches }) => kind !== 'file' || branches.length > 0) ||
    [...new Set(entries.map(({ foundIn }) => foundIn))].some((folder) => folder && kindOfPath(join(folder, '.git')));
  return entries.flatMap((entry) => {
    if (!entry.foundIn) return entry;
    const file = reading.show(entry.marker);
    const origin = { file, line: 1 };
    if (entry.isLeftOut && !(apart && (entry.kind !== 'file' || entry.manifests.some(isOwner)))) {
      const message = `${file} lies in the folder of an overlay or a source that does not use it, and was passed over.`;
      if (entry.manifests.length > 0) remarks.assumed.push({ code: 'not-used', message, origin });
      return [];
    }
    const [problem] = entry.remarks.problems;
    if (problem && entry.kind === 'file' && reading.options.lenient && isRepository) {
      const text = readText(entry.path) ?? '';
      const isMeant = ['apiVersion', 'kind', 'metadata'].every((key) => new RegExp(`^\\W*${key}"?:`, 'm').test(text));
      if (!isMeant) {
        remarks.assumed.push(notAManifest(file));
        return [];
      }
      if (/\{\{|\{%|\$\{|<%|#@/.test(text)) {
        const message = `${file} seems to be a template, and was not read; render it, or list it under \`ignore\` in tideway.yaml.`;
        remarks.unread.push({ code: 'not-rendered', message, origin: { file, line: problem.line ?? 1 } });
        return [];
      }
    }
    if (entry.manifests.length > 0 || (entry.kind !== 'file' && entry.remarks.unread.length > 0)) return entry;
    remarks.add(entry.remarks);
    return [];
  });
}
