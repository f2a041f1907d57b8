import { join } from 'node:path';
import { isOwner } from '../../kube/gitops-types.ts';
import type { LoadContext } from '../context/load-context.ts';
import { kindOfPath, readText } from '../files/files.ts';
import { LoadMessages } from '../result/messages.ts';
import { notAManifest } from '../yaml/manifests.ts';
import type { EntryPoint } from './read-entry-points.ts';

/**
 * Keeps the entry points that are meant to be deployed, and notes why each other one is dropped. With `separately`,
 * each is checked alone, so an unused overlay, chart or owner can be kept without affecting the others.
 */
export function selectEntryPoints(
  entries: readonly EntryPoint[],
  context: LoadContext,
  messages: LoadMessages,
  separately: boolean,
): EntryPoint[] {
  // A folder of manifests must be all valid. A repository also holds templates, patches and other tools' files.
  const isRepository =
    entries.some(({ kind, nodes }) => kind !== 'file' || nodes.length > 0) ||
    [...new Set(entries.map(({ foundIn }) => foundIn))].some((folder) => folder && kindOfPath(join(folder, '.git')));
  return entries.flatMap((entry) => {
    if (!entry.foundIn) return entry;
    const file = context.show(entry.marker);
    const origin = { file, line: 1 };
    if (entry.isLeftOut && !(separately && (entry.kind !== 'file' || entry.manifests.some(isOwner)))) {
      const message = `${file} lies in the folder of an overlay or a source that does not use it, and was skipped.`;
      if (entry.manifests.length > 0) messages.assumed.push({ code: 'not-used', message, origin });
      return [];
    }
    const [problem] = entry.messages.problems;
    if (problem && entry.kind === 'file' && context.options.lenient && isRepository) {
      const text = readText(entry.path) ?? '';
      const hasManifestKeys = ['apiVersion', 'kind', 'metadata'].every((key) =>
        new RegExp(`^\\W*${key}"?:`, 'm').test(text),
      );
      if (!hasManifestKeys) {
        messages.assumed.push(notAManifest(file));
        return [];
      }
      if (/\{\{|\{%|\$\{|<%|#@/.test(text)) {
        const message = `${file} seems to be a template, and was not read; render it, or list it under \`ignore\` in tideway.yaml.`;
        messages.unread.push({ code: 'not-rendered', message, origin: { file, line: problem.line ?? 1 } });
        return [];
      }
    }
    if (entry.manifests.length > 0 || (entry.kind !== 'file' && entry.messages.unread.length > 0)) return entry;
    messages.add(entry.messages);
    return [];
  });
}
