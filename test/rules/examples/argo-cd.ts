import { application, brings, needs, passive, release } from '../example.ts';

const cascading = 'metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]};';
const shop = 'Application.argoproj.io shop spec: {project: team}';
const team = 'AppProject.argoproj.io team';

export default [
  brings(release('argo-cd'), 'AppProject.argoproj.io', 'operator'),
  brings(release('argo-cd'), 'Rollout.argoproj.io', 'nothing'),
  brings(release('argo-cd', 'values: {crds: {install: false}}'), 'AppProject.argoproj.io', 'nothing'),
  brings(application('argo-cd'), 'AppProject.argoproj.io', 'nothing'),
  needs(shop, [team], 'ready: AppProject team exists'),
  needs(
    `Application.argoproj.io shop ${cascading} spec: {project: team}`,
    [team],
    'ready: AppProject team exists',
    'delete: AppProject team exists',
  ),
  needs(`Application.argoproj.io shop ${cascading} spec: {project: default}`, ['AppProject.argoproj.io default']),
  needs(
    `${team} ${cascading}`,
    [shop, 'Application.argoproj.io blog spec: {project: other}'],
    'delete: Application shop gone',
  ),
  needs(team, [shop]),
  passive(team),
];
