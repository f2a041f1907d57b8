import { basename, join } from 'node:path';
import { textAt } from '../../../model/json.ts';
import { CHART_ARCHIVE, CHART_FILE } from '../../files/detect-renderer.ts';
import { kindOfPath, readText } from '../../files/files.ts';
import { parseValue } from '../../yaml/documents.ts';
import { releaseNameFrom } from '../release.ts';

/** Takes the name from Chart.yaml, so that it is the same wherever the chart is checked out. */
export async function releaseNamedAfterChart(path: string): Promise<string> {
  const text = kindOfPath(path) === 'file' ? await packedChartFile(path) : readText(join(path, CHART_FILE));
  const name = textAt(parseValue(text ?? ''), 'name');
  return name ? releaseNameFrom(name) : releaseNamedAfterPath(path);
}

export function releaseNamedAfterPath(path: string): string {
  return releaseNameFrom(basename(path).replace(CHART_ARCHIVE, '').replace(/:.*/, ''));
}

/** An archive that cannot be unpacked is reported when it is rendered. */
async function packedChartFile(path: string): Promise<string | undefined> {
  const { filesInArchive } = await import('../../files/archive.ts');
  return (await filesInArchive(path, path).catch(() => undefined))?.get(CHART_FILE)?.toString();
}
