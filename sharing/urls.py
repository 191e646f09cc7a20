from django.urls import include, path

from sharing.api import participants, shares, trust

_workbench = [
    path("shares", shares.Shares.as_view()),
    path("shares/<other_id>", shares.OneShare.as_view()),
    path("share-members", shares.ShareMembers.as_view()),
    path("share-members/<principal_id>", shares.OneShareMember.as_view()),
    path("participants", participants.Participants.as_view()),
    path("participants/<principal_id>", participants.OneParticipant.as_view()),
    path("invites", participants.WorkbenchInvites.as_view()),
    path("invites/<invite_id>", participants.WorkbenchInvite.as_view()),
]

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("workbenches/<workbench_id>/", include(_workbench)),
    path("federation", trust.Federation.as_view()),
    path("federation/<other_id>", trust.OneTrust.as_view()),
    path("federation/<other_id>/decline", trust.TrustDecline.as_view()),
    path("incoming-shares", shares.IncomingShares.as_view()),
    path("incoming-shares/<workbench_id>", shares.IncomingShare.as_view()),
]
