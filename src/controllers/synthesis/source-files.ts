// The files of a fetched source, as a render process lays them out.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { RenderSource } from '../../app/request/source-renderer.ts';
import { filesInArchive } from '../../load/files/archive.ts';
import { writeInside } from '../../load/files/confine.ts';
import { exportCommit } from '../../load/git/commands.ts';
import { releaseOptionsOf, VALUES_REPOSITORY, type Composition } from '../api/types.ts';
import { targetNamespaceOf } from '../context/apply-request.ts';
import { adviseFields } from '../context/status-messages.ts';
import { givenValuesOf, textsFromSecrets } from './composition-values.ts';
import type { RenderJob } from './render-messages.ts';

export const CHART_ARCHIVE = 'chart.tgz';
const CHART_FOLDER = 'chart';
/** Helm values are written under .git, where no commit can have a file. */
const GIVEN_VALUES = '.git/values';

export function gitFolderOf({ spec }: Composition, root: string): string {
  return spec.chart ? join(root, VALUES_REPOSITORY) : root;
}

/** Writes out the commit, the chart and the values. It returns what the command line would be given for them. */
export async function unpackSource({ composition, root, inputs }: RenderJob): Promise<RenderSource> {
  const { git, chart } = composition.spec;
  const gitFolder = gitFolderOf(composition, root);
  if (git ?? chart?.git) await exportCommit(join(gitFolder, '.git'), 'HEAD', gitFolder);
  if (chart) {
    const files = await filesInArchive(join(root, CHART_ARCHIVE), 'the chart');
    for (const [name, content] of files) writeInside(join(root, CHART_FOLDER), name, content);
  }
  const path = git ? posix.join('.', git.path) : CHART_FOLDER;
  const { releaseName, valueFiles = [], set = [], skipCRDs } = releaseOptionsOf(composition);
  const folderOf = (file: string): string =>
    (git ? file.startsWith('/') : file.startsWith(`${VALUES_REPOSITORY}/`)) ? '.' : path;
  const given = givenValuesOf(composition, inputs);
  mkdirSync(join(root, '.git'), { recursive: true });
  if (given) writeFileSync(join(root, GIVEN_VALUES), given.text);
  return {
    ...{ root, confined: true, advise: adviseFields },
    // A chart has no repository in which to look for the paths of its Applications, so they are only applied.
    follow: git !== undefined,
    // `-` alone would be standard input.
    paths: [`./${path}`],
    namespace: targetNamespaceOf(composition),
    release: releaseName ?? composition.metadata.name,
    values: [...valueFiles.map((file) => posix.join(folderOf(file), file)), ...(given ? [GIVEN_VALUES] : [])],
    set: [...(given?.set ?? []), ...set],
    secretValues: textsFromSecrets(composition, inputs),
    skipCrds: skipCRDs,
  };
}
