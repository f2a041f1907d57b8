import { expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';

const configMap = (name: string, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${more}`;

test('every fault of the input is reported in one run, each with its file and line', async () => {
  const cwd = folderWith({
    'a-yaml.yaml': 'kind: [',
    'b-nameless.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n',
    'c-twins.yaml': `${configMap('twin')}---\n${configMap('twin')}`,
    'd-wave.yaml': configMap('wave', '  annotations:\n    argocd.argoproj.io/sync-wave: soon\n'),
    'e-cel.yaml': configMap('cel', '  annotations:\n    tideway.dev/ready-when: self.(\n'),
    'f-needs.yaml': configMap('needs', '  annotations:\n    tideway.dev/apply-needs: two of them\n'),
    'g-case.yaml': configMap('case').replace('ConfigMap', 'configmap'),
    'h-name.yaml': configMap('Zoë'),
    'i-fence.yaml': `${configMap('fence')}\`\`\`\n`,
    'j-space.yaml': configMap('space').replace(' v1', '\u00A0v1'),
  });
  const { code, stdout, stderr } = await tideway(['rehearse', '.'], { cwd });
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr.trim().split('\n').sort()).toEqual(
    [
      /a-yaml.yaml:\d: bad YAML/,
      /b-nameless.yaml:3: metadata.name is missing/,
      /c-twins.yaml:6: ConfigMap default\/twin is already declared at c-twins.yaml:1/,
      /d-wave.yaml:6: .*"soon" is not a whole number/,
      /e-cel.yaml:6: .*bad CEL/,
      /f-needs.yaml:6: tideway.dev\/apply-needs/,
      /g-case.yaml:2: .*did you mean ConfigMap/,
      /h-name.yaml:4: .*lower-case/,
      /i-fence.yaml:5: .*code fence/,
      /j-space.yaml:1: .*no-break space/,
    ].map((line) => expect.stringMatching(line)),
  );
});

test('check and rehearse both refuse two hooks of one name in one stage', async () => {
  const hook = configMap('twin', '  annotations:\n    helm.sh/hook: pre-install\n');
  const cwd = folderWith({ 'hooks.yaml': `${hook}---\n${hook}` });
  const refusal = { code: 2, stderr: expect.stringMatching(/hooks.yaml:8: .* is already declared at hooks.yaml:1/) };
  expect(await tideway(['check', '.', '--as', 'tideway'], { cwd })).toMatchObject(refusal);
  expect(await tideway(['rehearse', '.'], { cwd })).toMatchObject(refusal);
});
