from django.urls import include, path

from sharing.chat.admin.conversation import GuestConversation, GuestLeave, GuestMessages, GuestStatus
from sharing.chat.api import conversations, workbenches
from tenancy.sites import account_site

_workbench = [
    path("messages", conversations.Messages.as_view()),
    path("typing", conversations.TypingSignal.as_view()),
    path("read-state", conversations.ReadPosition.as_view()),
    path("stream", conversations.Stream.as_view()),
    path("audience", conversations.Audience.as_view()),
    path("messages/<message_id>", conversations.OneMessage.as_view()),
    path("messages/<message_id>/blocks/<block_id>/responses", conversations.BlockResponses.as_view()),
    path("threads", conversations.Threads.as_view()),
    path("threads/<message_id>", conversations.Thread.as_view()),
    path("threads/<message_id>/read-state", conversations.ThreadReadPosition.as_view()),
    path("blobs", conversations.Blobs.as_view()),
    path("blobs/<blob_id>", conversations.OneBlob.as_view()),
    path("settings", workbenches.WorkbenchSettings.as_view()),
    path("move", workbenches.WorkbenchMove.as_view()),
]

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("workbenches/<workbench_id>/", include(_workbench)),
    path("workbenches/<workbench_id>", workbenches.OneWorkbench.as_view()),
    path("workbenches", workbenches.Workbenches.as_view()),
    path("dms", workbenches.Dms.as_view()),
]

urlpatterns = [
    path("w/<workbench_id>/", account_site.admin_view(GuestConversation.as_view())),
    path("w/<workbench_id>/messages/", account_site.admin_view(GuestMessages.as_view())),
    path("w/<workbench_id>/status/", account_site.admin_view(GuestStatus.as_view())),
    path("w/<workbench_id>/leave/", account_site.admin_view(GuestLeave.as_view())),
]
