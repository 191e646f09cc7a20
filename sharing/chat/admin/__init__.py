from sharing.chat.admin import conversation, workbenches

__all__ = ["conversation", "workbenches"]
