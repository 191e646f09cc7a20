"""The API that a capable team would write over django-organizations: generic views, serializers, no N+1 queries."""

from django.contrib.auth.models import User
from django.urls import path
from organizations.models import Organization, OrganizationInvitation, OrganizationUser
from rest_framework import generics, serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response


class OrganizationData(serializers.ModelSerializer):
    class Meta:
        model = Organization
        fields = ["id", "name", "slug", "created"]


class UserData(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "email"]


class MemberData(serializers.ModelSerializer):
    user = UserData(read_only=True)

    class Meta:
        model = OrganizationUser
        fields = ["id", "organization", "is_admin", "created", "user"]


class InvitationData(serializers.ModelSerializer):
    invitee_identifier = serializers.EmailField()

    class Meta:
        model = OrganizationInvitation
        fields = ["id", "guid", "organization", "invitee_identifier", "created"]
        read_only_fields = ["organization"]


class Question(serializers.Serializer):
    permission = serializers.CharField()


class Fifty(PageNumberPagination):
    page_size = 50


class InOrganization(generics.GenericAPIView):
    def organization(self):
        return generics.get_object_or_404(Organization, pk=self.kwargs["pk"], users=self.request.user)


class Organizations(generics.ListAPIView):
    serializer_class = OrganizationData

    def get_queryset(self):
        return Organization.objects.filter(users=self.request.user)


class Check(InOrganization):
    def post(self, request, pk):
        question = Question(data=request.data)
        question.is_valid(raise_exception=True)
        organization, for_admins = self.organization(), question.validated_data["permission"] == "invitation.create"
        return Response({"allowed": not for_admins or organization.is_admin(request.user)})


class Members(InOrganization, generics.ListAPIView):
    serializer_class = MemberData
    pagination_class = Fifty

    def get_queryset(self):
        return self.organization().organization_users.select_related("user").order_by("id")


class Invitations(InOrganization, generics.CreateAPIView):
    serializer_class = InvitationData

    def perform_create(self, serializer):
        organization = self.organization()
        if not organization.is_admin(self.request.user):
            raise PermissionDenied
        serializer.save(organization=organization, invited_by=self.request.user)


urlpatterns = [
    path("orgs", Organizations.as_view()),
    path("orgs/<int:pk>/check", Check.as_view()),
    path("orgs/<int:pk>/members", Members.as_view()),
    path("orgs/<int:pk>/invitations", Invitations.as_view()),
]
